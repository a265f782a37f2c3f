package manifest_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/read/manifest"
	"stallwatch/internal/facts/durations"
	"stallwatch/internal/testkit"
)

func read(t *testing.T, name, text, column string) *manifest.Table {
	layout := manifest.Recognise(name, []byte(text[:min(len(text), 64<<10)]), column)
	require.NotNil(t, layout, name)
	file, err := layout.Parse(strings.NewReader(text))
	require.NoError(t, err)
	return file
}

// requireUsual expects 3.5 s, 12.25 s and an empty row.
func requireUsual(t *testing.T, file *manifest.Table, name string) {
	var want durations.Counter
	want.Add(3.5)
	want.Add(12.25)
	want.Empty++
	require.Equal(t, want.Pack(), file.Pack(), name)
	require.Empty(t, file.Faults.Warnings(name))
}

func TestTextManifests(t *testing.T) {
	for name, text := range map[string]string{
		"nemo.json":        `{"audio_filepath": "a", "duration": 3.5}` + "\r\n\r\n" + `{"duration": "12.25"}` + "\n" + `{"text": "no duration"}`,
		"lhotse.json":      `[{"duration": 3.5, "supervisions": [{"duration": 1}]}, {"recording": {"duration": 9}, "duration": 12.25}, {"duration": null}]`,
		"speechbrain.json": "{\n \"a\": {\n  \"wav\": \"a\", \"length\": 3.5\n },\n \"duration\": {\"Length\": 12.25}, \"c\": {\"length\": NaN}\n}\n",
		"pasted.jsonl":     `{"duration": 3.5}` + "\n" + `{"duration": 12.25}` + "\n{}\n```\n",
		"pasted.csv":       "```csv\nID,duration\na,3.5\nb,12.25\nc,\n```\n",
		"plain.csv":        "ID,length,duration_s\na,1,3.5\nb,1,12.25\nc,1,\n",
		"excel.csv":        "sep=;\r\nTraining set;\r\n\r\nID;\"Duration (s)\"\r\na;3,5\r\n;\r\nb; 12,25 s\r\nc;#N/A\r\n",
		"mac.tsv":          "id\tDURATION_MS\ra\t3500\rb\t12,250.0\rc\r",
		"quoted.csv":       "text,duration\n\"two,\nlines\",\"3,5\"\ntext,duration\n\"say \"\"hi\"\"\",00:12.25\nc,\n",
		"stray.tsv":        "text\tduration\n\"Well\t3.5\nthen\"\t12.25\nc\t\n",
	} {
		requireUsual(t, read(t, name, text, ""), name)
	}
	requireUsual(t, read(t, "m.csv", "duration,secs\n1,3.5\n1,12.25\n1,\n", "SECS"), "a chosen column")
}

func TestBadRowsAreCountedAndNamed(t *testing.T) {
	for name, text := range map[string]string{
		"m.jsonl": "{\"wav\": \"a\", \"duration\": 1}\n{\"duration\": 2}\n{\"wav\": \"cut\n{\"duration\": \"long\"}\n{\"duration\": 3}\n",
		"m.csv":   "id,duration\na,1\nb,3,5\nc,long\nd,2\ne,3\n",
	} {
		file := read(t, name, text, "")
		warnings := file.Faults.Warnings(name)
		require.Equal(t, []int{5, 2, 3, 4}, []int{file.Rows(), file.Unreadable, *warnings[0].Line, *warnings[1].Line}, name)
	}
}

func TestALargeKeyedFile(t *testing.T) {
	file := read(t, "m.json", "{"+strings.Repeat(`"id": {"wav": "a.wav", "length": 2},`, 50_000)+`"last": {"length": 2}}`, "")
	require.Equal(t, []int{50_001, 0}, []int{file.Rows(), file.Empty + file.Unreadable})
}

func TestOtherFilesWithADuration(t *testing.T) {
	for name, text := range map[string]string{
		"vllm.json":     `{"duration": 9.0, "completed": 3}` + "\n" + `{"duration": 8.0, "completed": 3}`,
		"config.json":   `{"duration": 5, "video": {"duration": 5}}`,
		"prompts.jsonl": `{"prompt": "a", "duration": 5}` + "\n" + `{"prompt": "b", "duration": 5}`,
		"stages.csv":    "stage,duration\nmux,1\n",
		"notes.txt":     "length\nis what matters\n",
	} {
		require.Nil(t, manifest.Recognise(name, []byte(text), ""), name)
	}
}

func writeParquet[Row any](t testing.TB, rows []Row, options ...parquet.WriterOption) string {
	var content bytes.Buffer
	require.NoError(t, parquet.Write(&content, rows, options...))
	return testkit.Save(t, "m.parquet", content.Bytes())
}

type doubles struct {
	Seconds *float64 `parquet:"duration_s"`
}

func TestParquet(t *testing.T) {
	type floats struct {
		ID      string
		Seconds *float32 `parquet:"Duration,dict"`
	}
	type decimals struct {
		Seconds int64 `parquet:"length,optional,decimal(2:12)"`
	}
	type millis struct {
		Millis *int32 `parquet:"duration_ms"`
	}
	type texts struct {
		Seconds string `parquet:"duration"`
	}
	paths := map[string]string{
		"float":   writeParquet(t, []floats{{"a", new(float32(3.5))}, {"b", new(float32(12.25))}, {"c", nil}}),
		"decimal": writeParquet(t, []decimals{{350}, {1225}, {0}}),
		"integer": writeParquet(t, []millis{{new(int32(3500))}, {new(int32(12250))}, {nil}}),
		"text":    writeParquet(t, []texts{{"3.5"}, {"12.25"}, {""}}),
	}
	for _, codec := range []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Brotli, &parquet.Lz4Raw} {
		paths[codec.String()] = writeParquet(t, []doubles{{new(3.5)}, {nil}, {new(12.25)}}, parquet.Compression(codec), parquet.MaxRowsPerRowGroup(2))
	}
	for name, path := range paths {
		file, err := manifest.ParseParquet(t.Context(), path, "")
		require.NoError(t, err, name)
		requireUsual(t, file, name)
	}
	_, err := manifest.ParseParquet(t.Context(), testkit.Save(t, "cut.parquet", []byte("PAR1 and no more")), "")
	require.Error(t, err)
}

func TestParquetTimeSpansHaveTheirWritersUnit(t *testing.T) {
	type spans struct {
		Span *int64 `parquet:"duration"`
	}
	for _, c := range []struct {
		perSecond  float64
		key, value string
	}{
		// pyarrow wrote these two for the columns id and duration.
		{1e3, "ARROW:schema", "/////6AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAIAAABEAAAABAAAANT///8AAAESEAAAABwAAAAEAAAAAAAAAAgAAABkdXJhdGlvbgAAAADM////EAAUAAgABgAHAAwAAAAQABAAAAAAAAEFEAAAABgAAAAEAAAAAAAAAAIAAABpZAAABAAEAAQAAAAAAAAA"},
		{1e9, "ARROW:schema", "/////6gAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAIAAABMAAAABAAAAMz///8AAAESEAAAACAAAAAEAAAAAAAAAAgAAABkdXJhdGlvbgAABgAIAAYABgAAAAAAAwAQABQACAAGAAcADAAAABAAEAAAAAAAAQUQAAAAGAAAAAQAAAAAAAAAAgAAAGlkAAAEAAQABAAAAAAAAAA="},
		{1e6, "pandas", `{"columns": [{"field_name": "duration", "numpy_type": "timedelta64[us]"}]}`},
	} {
		rows := []spans{{new(int64(3.5 * c.perSecond))}, {new(int64(12.25 * c.perSecond))}, {nil}}
		file, err := manifest.ParseParquet(t.Context(), writeParquet(t, rows, parquet.KeyValueMetadata(c.key, c.value)), "")
		require.NoError(t, err)
		requireUsual(t, file, c.key)

		file, err = manifest.ParseParquet(t.Context(), writeParquet(t, []doubles{{new(3.5)}, {nil}, {new(12.25)}}, parquet.KeyValueMetadata(c.key, c.value[:40])), "")
		require.NoError(t, err)
		requireUsual(t, file, "a damaged note")
	}
}

func FuzzText(f *testing.F) {
	f.Add("id;duration\n\"a\n\";3,5\n")
	f.Add(`{"a": {"wav": "a", "length": 1}, "b": {`)
	f.Fuzz(func(t *testing.T, text string) {
		if layout := manifest.Recognise("m.csv", []byte(text), ""); layout != nil {
			file, err := layout.Parse(strings.NewReader(text))
			require.NoError(t, err)
			require.LessOrEqual(t, file.Rows(), len(text))
		}
	})
}

// BenchmarkParquet reads ten million durations, in row groups of a million as pandas writes them.
func BenchmarkParquet(b *testing.B) {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]doubles, 10_000_000)
	for i := range rows {
		rows[i].Seconds = new(8 * random.ExpFloat64())
	}
	path := writeParquet(b, rows, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<20))
	for b.Loop() {
		_, err := manifest.ParseParquet(b.Context(), path, "")
		require.NoError(b, err)
	}
}
