package span_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	m.Run()
}

func TestARecordSurvivesTheWire(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name, flag := rapid.StringN(1, 20, 80), rapid.Bool()
		want := span.Record{
			Source: name.Draw(t, "source"), Seq: rapid.Int64Range(0, 1<<62).Draw(t, "seq"), Name: name.Draw(t, "name"),
			Kind: rapid.SampledFrom([]span.Kind{span.Span, span.Phase, span.Event, span.Metric}).Draw(t, "kind"),
			Rank: rapid.IntRange(0, span.MaxRank).Draw(t, "rank"), Start: rapid.Int64Range(0, 1<<61).Draw(t, "start"), HasStep: flag.Draw(t, "has step"),
			Failed: flag.Draw(t, "f"), Background: flag.Draw(t, "b"), Counted: flag.Draw(t, "c"), Recorded: flag.Draw(t, "r"),
		}
		if want.End = want.Start; want.HasStep {
			want.Step = rapid.Int64Range(-span.MaxStep, span.MaxStep).Draw(t, "step")
		}
		switch want.Kind {
		case span.Metric:
			want.Value = rapid.Float64().Draw(t, "value")
		case span.Event:
			want.Attrs = json.RawMessage(`{"a":[1,{"b":"}"}]}`)
		default:
			want.End += rapid.Int64Range(0, 1<<61).Draw(t, "length")
		}
		line := want.Append(nil)
		got, err := new(span.Parser).Parse(line)
		require.NoError(t, err)
		require.Equal(t, want, got)

		var library struct {
			Source, Name string
			Start        int64 `json:"start_ns"`
		}
		require.NoError(t, json.Unmarshal(line, &library))
		require.Equal(t, []any{want.Source, want.Name, want.Start}, []any{library.Source, library.Name, library.Start})
	})
}

// with is a good span, in which later members replace earlier ones.
func with(members string) []byte {
	return []byte(`{"source":"a","seq":1,"kind":"span","name":"step","start_ns":5,"end_ns":9,` + members + `}`)
}

func TestWhatIsRefused(t *testing.T) {
	var parser span.Parser
	for members, message := range map[string]string{
		`"end_ns":4`:                    "end_ns is before start_ns",
		`"start_ns":-1`:                 "start_ns must be a whole number from 0",
		`"end_ns":99999999999999999999`: "end_ns must be a whole number",
		`"step":1.5`:                    "step must be a whole number",
		`"rank":-1`:                     "rank must be a whole number",
		`"seq":"1"`:                     "seq must be a finite number",
		`"kind":"log"`:                  "kind must be span, phase, event or metric",
		`"name":""`:                     "name is missing",
		`"source":7`:                    "source must be a string",
		`"failed":"no"`:                 "failed must be true or false",
		`"attrs":[]`:                    "attrs must be a JSON object",
		`"attrs":{"loss":NaN}`:          "attrs must be a JSON object",
		`"kind":"metric"`:               "value is missing",
		`"kind":"metric","value":NaN`:   "value must be a finite number",
		`"kind":"metric","value":1e999`: "value must be a finite number",
		`"step":1} {"step":2`:           "not one JSON object",
		`"name":"cut short`:             "not one JSON object",
		`"name":"` + strings.Repeat("n", 201) + `"`:       "name is over 200 bytes",
		`"x":"` + strings.Repeat("n", span.MaxLine) + `"`: "the line is over",
		`"kind":"metric","name":"tokens","value":-1`:      "tokens must be from 0",
	} {
		_, err := parser.Parse(with(members))
		require.ErrorContains(t, err, message)
	}
	_, err := parser.Parse([]byte(`{"source":"a","seq":1,"kind":"phase","name":"p","start_ns":5}`))
	require.EqualError(t, err, "end_ns is missing")
}

func TestWhatIsForgiven(t *testing.T) {
	got, err := new(span.Parser).Parse(with(`"step":12.0, "end_ns" : 1.79e18,"rank":null,"failed":1,"new":{"field":[]},"attrs":{"gpu": 3,"host":null}`))
	require.NoError(t, err)
	require.Equal(t, []any{int64(12), int64(1.79e18), 0, true}, []any{got.Step, got.End, got.Rank, got.Failed})
	require.Equal(t, "3", string(got.Attr("gpu")))
	require.Nil(t, got.Attr("host"))
}

func TestLinesKeepTheirNumbers(t *testing.T) {
	got := map[int]string{}
	for number, line := range span.Lines([]byte("\uFEFFa\r\n\r\n b \nc")) {
		got[number] = string(line)
	}
	require.Equal(t, map[int]string{1: "a", 3: "b", 4: "c"}, got)
}

func TestRunNames(t *testing.T) {
	require.NoError(t, span.CheckRunName("team/läuft 7%"))
	for _, name := range []string{"", " ", "..", "a\nb", "\xff", strings.Repeat("n", 201)} {
		require.Error(t, span.CheckRunName(name), name)
	}
}

func BenchmarkParse(b *testing.B) {
	sender := testkit.Sender{Source: "a1f3"}
	sender.Train(0, 1000, 0, 0.02)
	body := sender.Take()
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		var parser span.Parser
		for _, line := range span.Lines(body) {
			if _, err := parser.Parse(line); err != nil {
				b.Fatal(err)
			}
		}
	}
}
