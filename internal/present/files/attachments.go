package files

import "stallwatch/internal/facts"

// Attachments fetches a report's attachment by name.
type Attachments func(name string) ([]byte, error)

// Unpack fetches an attachment and decodes it.
func (fetch Attachments) Unpack(name string, into any) error {
	packed, err := fetch(name)
	if err != nil {
		return err
	}
	return facts.Unpack(packed, into)
}
