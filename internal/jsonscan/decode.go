package jsonscan

import (
	"bytes"
	"encoding/json"
	"strings"
)

// IsNull reports whether a raw value is absent or null.
func IsNull(raw []byte) bool {
	return len(raw) == 0 || string(raw) == "null" || string(raw) == "None"
}

// Bare returns a scalar less its quotes and the spaces inside them. Escapes stay as they are.
func Bare(raw []byte) []byte {
	if len(raw) >= 2 && raw[0] == '"' {
		return bytes.TrimSpace(raw[1 : len(raw)-1])
	}
	return raw
}

// Text decodes a string. Any other value is given as it was written, and null as "".
func Text(raw []byte) string {
	if IsNull(raw) {
		return ""
	}
	if raw[0] == '"' {
		var text string
		if bytes.IndexByte(raw, '\\') >= 0 && json.Unmarshal(raw, &text) == nil {
			return text
		}
		raw = raw[1 : len(raw)-1]
	}
	return strings.ToValidUTF8(string(raw), "\uFFFD")
}
