package benchtool

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stallwatch/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	m.Run()
}

// The library is the reference: whatever stands before it, and wherever a buffer ends, the same number is found.
func TestDecoderAgreesWithTheLibrary(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("\"\\{}[],:\n aé")))
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Float64().Draw(t, "number")
		encoded, err := json.MarshalIndent([]any{
			rapid.MapOf(text, rapid.SliceOf(text)).Draw(t, "skipped"), map[string]any{"a": text.Draw(t, "text"), "b": nil, "c": want},
		}, "", rapid.SampledFrom([]string{"", " "}).Draw(t, "indent"))
		require.NoError(t, err)
		d := newDecoder(iotest.OneByteReader(strings.NewReader(string(encoded))))
		var last figures
		d.array(func() { last = d.figures() })
		require.False(t, d.bad)
		require.Equal(t, figures{"c": want}, last)
		require.Zero(t, d.peek())
		require.Equal(t, 1+strings.Count(string(encoded), "\n"), d.line)
	})
}

func TestDecoderRefusesWhatIsNotJSON(t *testing.T) {
	for _, text := range []string{`{"a" 1}`, `{"a": }`, `{"a": 1 "b": 2}`, `{"a": [1}`, `{"a": "x`, "{\"a\": \"x\ny\"}", `{a: 1}`, `{"a":` + strings.Repeat("[", 100_000)} {
		d := newDecoder(strings.NewReader(text))
		d.figures()
		require.True(t, d.bad, "%.20s", text)
	}
}
