package facts

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

// Pack encodes facts or an attachment for storage, as gzipped JSON.
func Pack(value any) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zipper).Encode(value), zipper.Close())
	return packed.Bytes(), err
}

// Unpack reverses Pack.
func Unpack(packed []byte, into any) error {
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return json.NewDecoder(plain).Decode(into)
}

// Expand writes out an attachment's content. An attachment of no bytes is empty.
func Expand(w io.Writer, packed []byte) error {
	if len(packed) == 0 {
		return nil
	}
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	_, err = io.Copy(w, plain)
	return err
}
