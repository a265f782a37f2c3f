package jsonscan_test

import (
	"encoding/json"
	"testing"

	"github.com/go-faster/jx"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stallwatch/internal/fixture"
	"stallwatch/internal/jsonscan"
)

func TestMain(m *testing.M) {
	fixture.SeedProperties()
	m.Run()
}

func anyJSON(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{rapid.String().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyJSON(depth-1), 0, 3).AsAny(), rapid.MapOfN(rapid.String(), anyJSON(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func agreesWithTheLibrary(t require.TestingT, text []byte) {
	var want map[string]json.RawMessage
	if json.Unmarshal(text, &want) != nil || text[0] != '{' {
		jsonscan.Value(text, 0)
		return
	}
	got := map[string]json.RawMessage{}
	end := jsonscan.Object(text, 0, func(key, value []byte) {
		var name string
		require.NoError(t, json.Unmarshal([]byte(`"`+string(key)+`"`), &name))
		got[name] = value
	})
	require.Equal(t, len(text), jsonscan.Space(text, end))
	require.Equal(t, want, got)
	for cut := range end {
		require.Equal(t, jsonscan.Short, jsonscan.Value(text[:cut], 0))
	}
}

func TestAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, err := json.MarshalIndent(rapid.MapOfN(rapid.String(), anyJSON(2), 0, 4).Draw(t, "object"), "", " ")
		require.NoError(t, err)
		agreesWithTheLibrary(t, text)
	})
}

func FuzzObject(f *testing.F) {
	f.Add([]byte(`{"a\"\\": [1, {"b": null}], "c": "é and more than eight bytes"}`))
	f.Fuzz(func(t *testing.T, text []byte) { agreesWithTheLibrary(t, text[:min(len(text), 400)]) })
}

func TestPythonsWordsPassAndDamageDoesNot(t *testing.T) {
	lenient := `{"a": NaN, "b": [-Infinity, inf, N/A]}`
	require.Equal(t, len(lenient), jsonscan.Value([]byte(lenient), 0))
	for _, text := range []string{"{\"a\": \"cut\n{}", `{"a" 1}`, `{"a": 1 "b": 2}`, `{"a": }`, `{a: 1}`, `[1}`} {
		require.Equal(t, jsonscan.Bad, jsonscan.Value([]byte(text), 0), text)
	}
}

// BenchmarkObject shows what the scanner gains over the libraries on a request row.
func BenchmarkObject(b *testing.B) {
	row := []byte(fixture.Rows("P1_tp2_single", "fl2va", 0.123456, nil, 1.2345678901234567))
	var decoder jx.Decoder
	for name, scan := range map[string]func() error{
		"jsonscan": func() error { jsonscan.Object(row, 0, func(_, _ []byte) {}); return nil },
		"jx": func() error {
			decoder.ResetBytes(row)
			return decoder.ObjBytes(func(d *jx.Decoder, _ []byte) error { return d.Skip() })
		},
		"encoding-json": func() error { return json.Unmarshal(row, &struct{}{}) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(row)))
			for b.Loop() {
				if err := scan(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
