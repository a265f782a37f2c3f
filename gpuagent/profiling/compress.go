package profiling

import (
	"bytes"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/gzip"

	"stallwatch/internal/figure"
	"stallwatch/internal/training/span"
)

// compress gzips a whole trace, unless that would be more than a server takes.
func compress(trace io.ReaderAt) ([]byte, error) {
	var packed cappedBuffer
	packer := gzip.NewWriter(&packed)
	if _, err := io.Copy(packer, io.NewSectionReader(trace, 0, math.MaxInt64)); err != nil {
		return nil, err
	}
	err := packer.Close()
	return packed.content.Bytes(), err
}

type cappedBuffer struct{ content bytes.Buffer }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.content.Len()+len(p) > span.MaxTrace {
		return 0, fmt.Errorf("it has more than %s even when compressed; ask for fewer steps", figure.Bytes(span.MaxTrace))
	}
	return b.content.Write(p)
}
