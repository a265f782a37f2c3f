package jsonscan_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/go-faster/jx"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stallwatch/internal/jsonscan"
	"stallwatch/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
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
	f.Fuzz(func(t *testing.T, text []byte) {
		text = text[:min(len(text), 400)]
		agreesWithTheLibrary(t, text)
		layoutAgrees(t, text)
	})
}

// layoutAgrees scans from every brace with one Layout, twice over, so that it has seen each object.
func layoutAgrees(t require.TestingT, text []byte) {
	var got, want [3][]byte
	layout := jsonscan.Layout{Field: func(key []byte) *[]byte { return pick(&got, key) }}
	for turn := range 2 * len(text) {
		if at := turn % len(text); text[at] == '{' {
			got, want = [3][]byte{}, [3][]byte{}
			end := jsonscan.Object(text, at, func(key, value []byte) {
				if field := pick(&want, key); field != nil {
					*field = value
				}
			})
			require.Equal(t, end, layout.Object(text, at))
			require.Equal(t, want, got)
		}
	}
}

func pick(fields *[3][]byte, key []byte) *[]byte {
	if len(key) >= len(fields) {
		return nil
	}
	return &fields[len(key)]
}

func TestALayoutScansAsObjectDoes(t *testing.T) {
	piece := rapid.SampledFrom([]string{`{"a":`, `{"a": `, `,"a":`, `,"bc":`, `,"other":`, "1", "12345678.9012", `"x"`, "{}", "[1]", "}", "}", " ", ",", "\n", `"`, `{"a":1,"bc":{"a":2}}`})
	rapid.Check(t, func(t *rapid.T) {
		layoutAgrees(t, []byte(strings.Join(rapid.SliceOfN(piece, 20, 200).Draw(t, "pieces"), "")))
	})
	var many []byte // more shapes than it learns
	for i := range 2000 {
		many = fmt.Appendf(many, `{"%d":1,"%d":{"%d":2},"a":%d}`, i%15, i%17, i%19, i)
	}
	layoutAgrees(t, many)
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
	row := []byte(testkit.Rows("P1_tp2_single", "fl2va", 0.123456, nil, 1.2345678901234567))
	var decoder jx.Decoder
	layout := jsonscan.Layout{Field: func([]byte) *[]byte { return nil }}
	for name, scan := range map[string]func() error{
		"jsonscan": func() error { jsonscan.Object(row, 0, func(_, _ []byte) {}); return nil },
		"layout":   func() error { layout.Object(row, 0); return nil },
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
