package jsonscan_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stallwatch/internal/jsonscan"
)

// encoding/json is the reference: whatever stands before a value, and wherever a buffer ends, the same value is found.
func TestStreamAgreesWithTheLibrary(t *testing.T) {
	texts := rapid.StringOf(rapid.SampledFrom([]rune("\"\\{}[],:\n aé")))
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Float64().Draw(t, "number")
		text := texts.Draw(t, "text")
		skipped := rapid.MapOf(texts, rapid.SliceOf(texts)).Draw(t, "skipped")
		indent := rapid.SampledFrom([]string{"", " "}).Draw(t, "indent")
		encoded, err := json.MarshalIndent([]any{skipped, map[string]any{"text": text, "none": nil, "number": number}}, "", indent)
		require.NoError(t, err)

		cut := rapid.IntRange(0, len(encoded)).Draw(t, "cut")
		for _, from := range []io.Reader{
			iotest.OneByteReader(bytes.NewReader(encoded)),
			io.MultiReader(bytes.NewReader(encoded[:cut]), bytes.NewReader(encoded[cut:])),
		} {
			stream := jsonscan.NewStream(from)
			raw := map[string][]byte{}
			stream.Array(func() {
				stream.Object(func(key string) { raw[key] = bytes.Clone(stream.Scalar(len(encoded))) })
			})
			require.False(t, stream.Damaged())
			got, _ := jsonscan.Float(raw["number"])
			require.Equal(t, number, got)
			require.Equal(t, text, jsonscan.Text(raw["text"]))
			require.Zero(t, stream.Peek())
			require.Equal(t, 1+bytes.Count(encoded, []byte("\n")), stream.Line())
		}
	})
}

func TestStreamAndBufferAgreeOnWhatIsJSON(t *testing.T) {
	for text, isJSON := range map[string]bool{
		`{"a": NaN, "b": [-Infinity, N/A,]}`:   true,
		`{"a" 1}`:                              false,
		`{"a": }`:                              false,
		`{"a": 1 "b": 2}`:                      false,
		`{"a": [1}`:                            false,
		`{"a": "x`:                             false,
		"{\"a\": \"x\ny\"}":                    false,
		`{a: 1}`:                               false,
		`{"a":` + strings.Repeat("[", 100_000): false,
	} {
		stream := jsonscan.NewStream(strings.NewReader(text))
		stream.Skip()
		require.Equal(t, isJSON, !stream.Damaged(), "%.20s", text)
		require.Equal(t, isJSON, jsonscan.Value([]byte(text), 0) >= 0, "%.20s", text)
	}
}
