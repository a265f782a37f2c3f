package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		failOn          string
		classifications []string
		failedRequests  int
		want            error
	}{
		{"", []string{Primary}, 0, nil},
		{"", []string{Primary}, 1, FailedRequests},
		{"primary", nil, 0, nil},
		{"primary", []string{Secondary}, 0, nil},
		{"primary", []string{Secondary}, 2, FailedRequests},
		{"primary", []string{"", Primary}, 2, TooSlow},
		{"secondary", []string{"not_significant"}, 0, nil},
		{"secondary", []string{Secondary}, 0, TooSlow},
		{"secondary", []string{Primary}, 0, TooSlow},
	} {
		assert.Equal(t, c.want, Check(c.failOn, c.classifications, c.failedRequests), "%+v", c)
	}
}
