package render

import "stallwatch/internal/facts"

// Unpack fetches an attachment and decodes it.
func (fetch Attachments) Unpack(name string, into any) error {
	packed, err := fetch(name)
	if err != nil {
		return err
	}
	return facts.Unpack(packed, into)
}
