package jsonscan

import "sync/atomic"

// DefaultDepth is how deeply values may nest, until LimitDepth is called.
const DefaultDepth = 500

var extraDepth atomic.Int64

// LimitDepth sets how deeply values may nest, for the whole process. A deeper value is Bad.
func LimitDepth(depth int) { extraDepth.Store(int64(depth - DefaultDepth)) }

// MaxDepth is the limit in force.
func MaxDepth() int { return DefaultDepth + int(extraDepth.Load()) }

// TooDeep reports whether the Bad value in b nests past the limit.
func TooDeep(b []byte) bool {
	for i, depth := 0, -1; i >= 0 && i < len(b); {
		switch b[i] {
		case '"':
			i = String(b, i)
			continue
		case '{', '[':
			if depth++; depth > MaxDepth() {
				return true
			}
		case '}', ']':
			depth--
		}
		i++
	}
	return false
}
