package jsonscan

import "sync/atomic"

// DefaultDepth is how deeply values may nest, until LimitDepth is called.
const DefaultDepth = 500

// extraDepth is the limit less DefaultDepth, so that its zero value is the default.
var extraDepth atomic.Int64

// LimitDepth sets how deeply values may nest, for the whole process. A deeper value is Bad.
func LimitDepth(depth int) { extraDepth.Store(int64(depth - DefaultDepth)) }

// MaxDepth is the limit in force.
func MaxDepth() int { return DefaultDepth + int(extraDepth.Load()) }

// TooDeep reports whether the Bad value in b nests past the limit.
func TooDeep(b []byte) bool {
	depth := -1 // the outermost value is at 0
	for i := 0; i >= 0 && i < len(b); {
		switch b[i] {
		case '"':
			i = String(b, i)
			continue
		case '{', '[':
			depth++
			if depth > MaxDepth() {
				return true
			}
		case '}', ']':
			depth--
		}
		i++
	}
	return false
}
