package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// limitFlags bound what a client may ask of the server.
type limitFlags struct {
	MaxUpload byteSize `default:"100GB" help:"The largest upload."`
}

// byteSize is a flag such as 20GB or 512MiB.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || int64(size) <= 0 {
		return fmt.Errorf("%q is not a size such as 20GB", text)
	}
	*b = byteSize(size)
	return nil
}
