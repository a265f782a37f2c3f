package figure

// Unit is what a figure is measured in, and how people read it.
type Unit struct {
	// Name follows a column's title in CSV, and labels an axis. It is empty for a bare number.
	Name   string
	Format func(float64) string
}

// The units.
var (
	InSeconds    = Unit{"s", Seconds}
	AddedSeconds = Unit{"s", Added}
	PerSecond    = Unit{"requests/s", Rate}
	TokenRate    = Unit{"tokens/s", func(x float64) string { return Number(x) + " tok/s" }}
	InBytes      = Unit{"bytes", func(x float64) string { return Bytes(int64(x)) }}
	// AsShare is from 0 to 1. AsRatio and AsChange are both ratios, shown as 1.34× and as +34.2%.
	AsShare  = Unit{"share", Percent}
	AsRatio  = Unit{"ratio", Times}
	AsChange = Unit{"ratio", Change}
	AsNumber = Unit{"", Number}
	AsCount  = Unit{"", func(x float64) string { return Count(int(x)) }}
)
