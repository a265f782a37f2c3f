package report

import "encoding/json"

// Label is a text that is null in JSON when it is empty.
type Label string

// MarshalJSON implements json.Marshaler.
func (l Label) MarshalJSON() ([]byte, error) {
	if l == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(l))
}
