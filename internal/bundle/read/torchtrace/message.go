package torchtrace

import (
	"strings"

	"stallwatch/internal/gpu"
	"stallwatch/internal/jsonscan"
)

var elementBytes = map[string]int64{
	"Double": 8, "Long": 8, "Float": 4, "Int": 4, "Half": 2, "BFloat16": 2, "Short": 2,
	"Byte": 1, "Char": 1, "Bool": 1, "Float8_e4m3fn": 1, "Float8_e5m2": 1,
}

// readMessage takes the args of a collective's kernel, or of the operator that starts it.
func readMessage(args []byte) gpu.Message {
	var m gpu.Message
	var elementSize int64
	var groupName, groupRanks string
	jsonscan.Object(args, 0, func(key, value []byte) {
		switch string(key) {
		case "Collective name":
			m.Collective = jsonscan.Text(value)
		case "In msg nelems":
			m.InBytes = count(value)
		case "Out msg nelems":
			m.OutBytes = count(value)
		case "dtype":
			elementSize = elementBytes[string(jsonscan.Bare(value))]
		case "Group size":
			m.Ranks = count(value)
		case "Process Group Name":
			groupName = jsonscan.Text(value)
		case "Process Group Ranks":
			groupRanks = jsonscan.Text(value)
		}
	})
	m.InBytes *= elementSize
	m.OutBytes *= elementSize
	m.Group = strings.TrimSpace(groupName + " " + groupRanks)
	return m
}

// count is 0 for what is no count, or too large to be one.
func count(raw []byte) int64 {
	const most = 1 << 40
	n, isNumber := jsonscan.Float(raw)
	if !isNumber || !(n > 0 && n < most) {
		return 0
	}
	return int64(n)
}
