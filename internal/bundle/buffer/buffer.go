// Package buffer fills and enlarges the byte slices through which files are streamed.
package buffer

import "io"

// Fill reads from r until b is full to its capacity, and returns the longer slice.
// If the stream ends or fails first, it also returns r's own error, io.EOF included.
//
// io.ReadFull would not do: it turns a normal end into io.ErrUnexpectedEOF, which
// is also how a decompressor says that its input was cut short.
func Fill(b []byte, r io.Reader) ([]byte, error) {
	for len(b) < cap(b) {
		n, err := r.Read(b[len(b):cap(b)])
		b = b[:len(b)+n]
		if err != nil {
			return b, err
		}
	}
	return b, nil
}

// Grow copies b into a slice with room for four times as much, but for no more than limit bytes.
func Grow(b []byte, limit int) []byte {
	larger := make([]byte, 0, min(4*len(b), limit))
	return append(larger, b...)
}
