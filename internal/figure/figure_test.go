package figure_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/figure"
)

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{"1.00 s", figure.Seconds(0.9996)}, {"41.2 s", figure.Seconds(41.249)}, {"376 µs", figure.Seconds(0.000376)},
		{"10,820 s", figure.Seconds(10820)}, {"0 s", figure.Added(-1e-15)}, {"−6.00 ms", figure.Added(-0.006)},
		{"0.00123/s", figure.Rate(0.001234)}, {"-123,456", figure.Count(-123456)}, {"1.00 MB", figure.Bytes(999_999)},
		{"34%", figure.Percent(0.342)}, {"2.5%", figure.Percent(0.025)}, {"0.0%", figure.Percent(-1e-9)},
		{"+34.2%", figure.Change(1.342)}, {"+125%", figure.Change(2.25)}, {"−5.2%", figure.Change(0.948)},
		// Rounding never carries a figure over a class limit, or makes most into all.
		{"19.6%", figure.Percent(0.196)}, {"+9.97%", figure.Change(1.0997)}, {"+10.0%", figure.Change(3.3 / 3)}, {"99.7%", figure.Percent(0.997)},
		{"–", figure.Or(nil, figure.Seconds)},
	} {
		require.Equal(t, c[0], c[1])
	}
}
