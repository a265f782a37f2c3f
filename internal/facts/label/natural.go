package label

import (
	"cmp"
	"strings"
)

// Natural orders names as people do, with P2 before P10.
func Natural(a, b string) int {
	if a == b {
		return 0
	}
	x, y := a, b
	for x != "" && y != "" {
		m, n := firstRun(x), firstRun(y)
		x, y = x[len(m):], y[len(n):]
		order := 0
		if isDigit(m[0]) && isDigit(n[0]) {
			// Without leading zeros, the longer number is the greater.
			m, n = strings.TrimLeft(m, "0"), strings.TrimLeft(n, "0")
			order = cmp.Compare(len(m), len(n))
		}
		order = cmp.Or(order, strings.Compare(m, n))
		if order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
}

// firstRun is the digits, or else the other characters, that a name starts with.
func firstRun(name string) string {
	end := 1
	for end < len(name) && isDigit(name[end]) == isDigit(name[0]) {
		end++
	}
	return name[:end]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
