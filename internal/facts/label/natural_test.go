package label_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/facts/label"
)

func TestNaturalOrder(t *testing.T) {
	ordered := []string{"", "9", "P", "P02", "P2", "P2_a9", "P2_a10", "P2_b", "P10", "P99999999999999999999", "P100000000000000000000", "é"}
	for i, a := range ordered {
		for j, b := range ordered {
			require.Equal(t, cmp.Compare(i, j), label.Natural(a, b), "%q, %q", a, b)
		}
	}
}
