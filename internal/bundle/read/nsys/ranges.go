package nsys

import (
	"bytes"

	"stallwatch/internal/gpu"
	"stallwatch/internal/jsonscan"
)

// describeRange reads the text of an NVTX range. PyTorch's emit_nvtx writes one for each operator, as in
// "aten::mm, seq = 7, op_id = 12, sizes = [[8, 64], [64, 4]]". The counters would make every name different.
func describeRange(text []byte, into *gpu.HostEvent) {
	name := text
	for _, key := range []string{", seq = ", ", op_id = ", ", sizes = "} {
		name, _, _ = bytes.Cut(name, []byte(key))
	}
	into.Name = name
	into.Role = gpu.Annotation
	// record_function is written in the same way, but has no namespace and no place in the autograd sequence.
	isFromPyTorch := len(name) < len(text)
	isOperator := bytes.Contains(name, []byte("::")) || bytes.Contains(text, []byte(", seq = ")) || string(name) == "record_param_comms"
	if bytes.HasPrefix(name, []byte("aten::")) || (isFromPyTorch && isOperator) {
		into.Role = gpu.Operator
	}
	if _, sizes, found := bytes.Cut(text, []byte(", sizes = ")); found && into.Role == gpu.Operator {
		into.Shapes = sizes[:max(0, jsonscan.Value(sizes, 0))]
	}
}
