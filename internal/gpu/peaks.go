package gpu

import (
	"regexp"
	"slices"
	"strings"
)

// peaks are dense 16-bit TFLOP/s, by the words of a device's name. The agent's Python module has the same figures.
var peaks = map[string]float64{
	"v100": 125, "v100 pcie": 112, "v100s": 130, "t4": 65,
	"a10": 125, "a10g": 70, "a30": 165, "a40": 149.7, "a6000": 154.85, "a100": 312, "a800": 312,
	"l4": 121, "l20": 119.5, "l40": 181, "l40s": 362,
	"h100": 989, "h100 pcie": 756, "h100 nvl": 835, "h800": 989, "h800 pcie": 756,
	"h200": 989, "h200 nvl": 836, "h200 pcie": 836, "h20": 148, "gh200": 989,
	"b200": 2250, "b300": 2250, "gb200": 2500, "gb300": 2500,
	"rtx 3090": 71, "rtx 4090": 165.2, "rtx 5090": 209.5,
	"mi250": 181, "mi250x": 191.5, "mi300a": 980.6, "mi300x": 1307, "mi325x": 1307, "mi355x": 2500,
}

// otherProducts are words that make a name that of a variant or a slice, whose peak is another.
var otherProducts = []string{"ti", "laptop", "d", "mig"}

var nameWord = regexp.MustCompile(`[a-z0-9]+`)

// PeakTFLOPS is a device's dense 16-bit peak, or 0 if it is not known.
func PeakTFLOPS(device string) float64 {
	words := nameWord.FindAllString(strings.ToLower(device), -1)
	has := func(word string) bool { return slices.Contains(words, word) }
	if slices.ContainsFunc(otherProducts, has) {
		return 0
	}
	best := ""
	for key := range peaks {
		fits := !slices.ContainsFunc(strings.Fields(key), func(word string) bool { return !has(word) })
		if fits && (len(key) > len(best) || (len(key) == len(best) && key < best)) {
			best = key
		}
	}
	return peaks[best]
}
