package gpu

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Inputs are what an operator was called with.
type Inputs struct {
	// Shapes reads "BFloat16 141×512, 512×512". It is empty if they were not recorded.
	Shapes string `json:"shapes,omitempty"`
	// Flops is the arithmetic of one call, or 0 if the shapes do not give it.
	Flops float64 `json:"flops,omitempty"`
	// Is16Bit says that the device's 16-bit peak is the one to compare with.
	Is16Bit bool `json:"is_16_bit,omitempty"`
}

// firstMatrix is the place of the left matrix among an operator's inputs. The right one follows it.
var firstMatrix = map[string]int{"aten::mm": 0, "aten::bmm": 0, "aten::_scaled_mm": 0, "aten::addmm": 1, "aten::baddbmm": 1}

// readInputs takes the JSON lists of a profiler. They only describe a call, so lists of another form are passed over.
func readInputs(operator string, rawShapes, rawTypes []byte) Inputs {
	var entries []json.RawMessage
	if rawShapes == nil || json.Unmarshal(rawShapes, &entries) != nil {
		return Inputs{}
	}
	var types []string
	if json.Unmarshal(rawTypes, &types) != nil {
		types = nil
	}
	shapes := make([][]int64, len(entries))
	var texts []string
	elementType := ""
	for i, entry := range entries {
		switch {
		case json.Unmarshal(entry, &shapes[i]) != nil:
			shapes[i] = nil
			texts = append(texts, "a list")
		case len(shapes[i]) > 0:
			texts = append(texts, shapeText(shapes[i]))
			if elementType == "" && i < len(types) {
				elementType = strings.TrimPrefix(types[i], "c10::")
			}
		}
	}
	inputs := Inputs{Shapes: strings.TrimSpace(elementType + " " + strings.Join(texts, ", ")), Is16Bit: elementType == "Half" || elementType == "BFloat16"}
	if at, multiplies := firstMatrix[operator]; multiplies && at+1 < len(shapes) {
		inputs.Flops = matrixFlops(shapes[at], shapes[at+1])
	}
	return inputs
}

func shapeText(shape []int64) string {
	sizes := make([]string, len(shape))
	for i, size := range shape {
		sizes[i] = strconv.FormatInt(size, 10)
	}
	return strings.Join(sizes, "×")
}

// matrixFlops counts a multiplication and an addition for each of B·M·K·N products.
func matrixFlops(left, right []int64) float64 {
	if len(left) < 2 || len(left) > 3 || len(right) < 2 {
		return 0
	}
	flops := 2 * float64(max(0, right[len(right)-1]))
	for _, size := range left {
		flops *= float64(max(0, size))
	}
	return flops
}
