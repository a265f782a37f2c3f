package bundle_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/facts"
	"stallwatch/internal/fault"
	"stallwatch/internal/testkit"
)

const (
	oneKernel    = `{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 1, "dur": 2}]}`
	twoClips     = `{"audio_filepath": "a.wav", "duration": 1.5}` + "\n" + `{"audio_filepath": "b.wav", "duration": 2.5}` + "\n"
	vllmSummary  = `{"model_id": "m", "completed": 2, "duration": 4, "mean_e2el_ms": 1500}`
	smiTable     = "index, utilization.gpu [%]\n0, 90 %\n0, 80 %\n"
	commentLines = "# from the nightly run\n// do not edit\n"
)

var megabyteText = `"` + strings.Repeat("A", 1<<20) + `"`

// samples are files that several readers might want, each with the one that must get it.
var samples = map[string]struct {
	content  string
	kind     facts.Kind
	records  int
	warnings int
}{
	"trace.json":            {oneKernel, facts.KindTorchTrace, 0, 0},
	"commented-trace.json":  {commentLines + oneKernel, facts.KindTorchTrace, 0, 0},
	"train.jsonl":           {twoClips, facts.KindManifest, 2, 0},
	"commented-train.jsonl": {commentLines + twoClips, facts.KindManifest, 2, 0},
	"long-row-train.jsonl":  {`{"audio": ` + megabyteText + `, "duration": 1}` + "\n" + twoClips, facts.KindManifest, 3, 0},
	"transcribed.jsonl":     {`{"audio": "a.wav", "duration": 9, "latency_s": 1, "success": true}`, facts.KindResults, 1, 0},
	"late-latency.jsonl":    {`{"audio": "a.wav", "duration": 9, "text": ` + megabyteText + `, "latency_s": 1}`, facts.KindResults, 1, 0},
	"commented-rows.jsonl":  {commentLines + `{"video": ` + megabyteText + `, "latency_s": 1}`, facts.KindResults, 1, 2},
	"vllm.json":             {vllmSummary, facts.KindBenchmark, 2, 0},
	"fenced-vllm.json":      {"```json\n" + vllmSummary, facts.KindBenchmark, 2, 0},
	"smi.csv":               {smiTable, facts.KindTelemetry, 2, 0},
	"mac-smi.csv":           {strings.ReplaceAll(smiTable, "\n", "\r"), facts.KindTelemetry, 2, 0},
	"stallwatch.json":       {commentLines + `{"name": "nightly"}`, facts.KindSettings, 1, 0},
	"calibration.json":      {`{"stallwatch_calibration": 1, "buckets": [{"max_duration_s": 5}]}`, facts.KindCalibration, 1, 0},
	"server.jsonl":          {"starting\n[Denoise] finished in 2 seconds\n", facts.KindText, 1, 0},
	"health.json":           {`{"success": true, "latency_s": 0.1}`, facts.KindHealthCheck, 0, 1},
	"blank.txt":             {" \n", facts.KindEmpty, 0, 0},
	"only-a-mark.txt":       {"\xff\xfe", facts.KindEmpty, 0, 0},
	"photo.jpg":             {"\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01", facts.KindOther, 0, 0},
	"model.safetensors":     {"\x48\x00\x21\x00\x00\x00\x00\x00" + strings.Repeat(`{"dtype":"F32"}`, 9), facts.KindOther, 0, 0},
}

func TestEachFileGoesToItsReader(t *testing.T) {
	for name, want := range samples {
		a := collect(t, testkit.Files{name: want.content, "~/results.jsonl": three}.Folder(t))
		require.Equal(t, facts.File{Path: name, Size: int64(len(want.content)), Kind: want.kind, Records: want.records, Tool: a.Files[0].Tool}, a.Files[0])
		require.Len(t, a.Warnings, want.warnings, name)
	}
}

func TestUTF16WithNoMarkIsNamed(t *testing.T) {
	mostlyChinese := `{"提示": "` + strings.Repeat("猫", 900) + `", "latency_s": 1}`
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, text := range []string{three, smiTable, mostlyChinese} {
			wide, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(text)
			require.NoError(t, err)
			a := collect(t, testkit.Files{"results.jsonl": three, "wide": wide}.Folder(t))
			require.Len(t, a.Warnings, 1)
			require.Equal(t, "wide", a.Warnings[0].Path)
			require.Contains(t, a.Warnings[0].Message, "UTF-16 with no byte order mark")

			_, err = bundle.Collect(t.Context(), archive.Source{Path: testkit.Save(t, "wide", []byte(wide))}, bundle.Options{})
			require.ErrorContains(t, err, "save it as UTF-8")
		}
	}
}

func FuzzAnyFileIsReadOrRefused(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.content[:min(len(sample.content), 200)])
	}
	f.Fuzz(func(t *testing.T, content string) {
		_, err := bundle.Collect(t.Context(), archive.Source{Path: testkit.Save(t, "file.jsonl", []byte(content))}, bundle.Options{})
		if err != nil {
			require.Equal(t, fault.Unusable, fault.Of(err).Code, err)
		}
	})
}
