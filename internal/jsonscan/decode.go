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

// Bare returns a scalar without its quotes and the spaces just inside them. Escapes are not decoded.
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

// OpensContainer reports whether text, after any white space, starts with "{" or "[".
func OpensContainer(text []byte) bool {
	at := Space(text, 0)
	return at < len(text) && (text[at] == '{' || text[at] == '[')
}
