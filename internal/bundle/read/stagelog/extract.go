package stagelog

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/klauspost/compress/gzip"
)

// maxExtractedLine is how much of a line's end is kept. What comes before that is usually a progress bar.
const maxExtractedLine = 2000

// extractRow is one line of the stage extract.
type extractRow struct {
	Log     string  `json:"server_log"`
	Stage   string  `json:"stage"`
	Value   float64 `json:"value"`
	Seconds float64 `json:"seconds"`
	Raw     string  `json:"raw"`
}

// extractWriter gzips one log's stage lines. Gzip members can simply be joined, so
// logs are read in any order and none is held uncompressed.
type extractWriter struct {
	path    string
	packed  bytes.Buffer
	zipper  *gzip.Writer // nil until the first line, since most text files have none
	encoder *json.Encoder
	err     error
}

func (w *extractWriter) add(line Line) {
	if w.err != nil {
		return
	}
	if w.zipper == nil {
		w.zipper = gzip.NewWriter(&w.packed)
		w.encoder = json.NewEncoder(w.zipper)
		w.encoder.SetEscapeHTML(false)
	}
	raw := line.Raw[max(0, len(line.Raw)-maxExtractedLine):]
	w.err = w.encoder.Encode(extractRow{Log: w.path, Stage: line.Stage, Value: line.Value, Seconds: line.Seconds, Raw: string(raw)})
}

func (w *extractWriter) finish() ([]byte, error) {
	if w.zipper == nil {
		return nil, nil
	}
	err := errors.Join(w.err, w.zipper.Close())
	return w.packed.Bytes(), err
}
