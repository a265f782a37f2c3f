package bundle_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/facts"
	"stallwatch/internal/fault"
	"stallwatch/internal/testkit"
)

func collect(t testing.TB, path string) *facts.Analysis {
	a, err := bundle.Collect(t.Context(), archive.Source{Path: path}, bundle.Options{Attachments: true})
	require.NoError(t, err)
	return a
}

var three = testkit.Rows("P1", "s", 0, nil, 10, 20, 30)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, bom).NewEncoder().String(three)
		require.NoError(t, err)
		return text
	}
	want := collect(t, testkit.Files{"results.jsonl": three}.Folder(t)).Groups
	for name, content := range map[string]string{
		"bom.json": "\uFEFF" + three, "le.txt": wide(unicode.LittleEndian, unicode.UseBOM), "be": wide(unicode.BigEndian, unicode.UseBOM),
		"packed":           string(testkit.Gzip(t, []byte(wide(unicode.LittleEndian, unicode.UseBOM)))),
		"video-first.data": testkit.Rows("P1", "s", 0, testkit.Row{"a_video": strings.Repeat("A", 700_000)}, 10, 20, 30),
	} {
		a := collect(t, testkit.Save(t, name, []byte(content)))
		want[0].Path = name
		require.Equal(t, want, a.Groups, name)
		require.Empty(t, a.Warnings, name)
	}
}

func TestCopiesCountOnce(t *testing.T) {
	other := testkit.Rows("P3", "s", 100, nil, 12, 13)
	const untimed, unlabelled = `{"deployment": "P1", "latency_s": 1}`, `{"latency_s": 1, "started_at_epoch": 5}`
	withID := func(id string) string { return testkit.Rows("P1", "s", 0, testkit.Row{"request_id": id}, 10) }
	for name, c := range map[string]struct {
		files               testkit.Files
		completed, warnings int
	}{
		"a copy":        {testkit.Files{"a/results.jsonl": three, "a copy/results.jsonl": strings.ReplaceAll(three, "\n", "\r\n")}, 3, 1},
		"a merged file": {testkit.Files{"a/results.jsonl": three, "b/results.jsonl": other, "all.jsonl": other + three}, 5, 2},
		"a backup":      {testkit.Files{"results.jsonl": three, "results.bak": testkit.Rows("P1", "s", 0, nil, 10, 20)}, 3, 1},
		"a later run":   {testkit.Files{"a/results.jsonl": three, "b/results.jsonl": testkit.Rows("P1", "s", 99, nil, 10, 20, 30)}, 6, 0},
		"other ids":     {testkit.Files{"a.json": withID("a"), "b.json": withID("b")}, 2, 0},
		"two instances": {testkit.Files{"instance0/s.jsonl": untimed, "instance1/s.jsonl": untimed}, 2, 0},
		"unlabelled":    {testkit.Files{"s.jsonl": unlabelled, "s copy.jsonl": unlabelled}, 2, 1},
		"other folders": {testkit.Files{"P1/s.jsonl": `{"latency_s": 1}`, "P2/s.jsonl": `{"latency_s": 1}`}, 2, 0},
	} {
		a, completed := collect(t, c.files.Folder(t)), 0
		for _, g := range a.Groups {
			completed += g.Completed
		}
		require.Equal(t, c.completed, completed, name)
		require.Len(t, a.Warnings, c.warnings, name)
	}
}

// stageLog logs one stage for each of the requests that testkit.Rows would make.
func stageLog(zoneHours, at float64, latencies ...float64) (log string) {
	for _, latency := range latencies {
		local := time.Unix(int64(testkit.Epoch+at+0.8*latency+zoneHours*3600), 0).UTC()
		log += fmt.Sprintf("[%s] [Denoise] finished in %g seconds\n", local.Format("01-02 15:04:05"), 0.8*latency)
		at += latency
	}
	return log
}

func stageMeans(a *facts.Analysis) map[string]float64 {
	means := map[string]float64{}
	for _, s := range a.Stages {
		means[s.Deployment+"/"+s.Scenario] = s.Mean
	}
	return means
}

func TestALogIsSplitByTimeInAnyZone(t *testing.T) {
	rows := testkit.Rows("P1", "a", -200, testkit.Row{"warmup": true}, 200) + testkit.Rows("P1", "a", 0, nil, 40, 40) +
		testkit.Rows("P1", "b", 80, nil, 100, 100) + testkit.Rows("P3", "a", 500, nil, 50, 50)
	for _, zone := range []float64{0, 5.75, -11, 14} {
		log := stageLog(zone, -200, 200, 40, 40, 100, 100) + stageLog(zone, 500, 50, 50)
		a := collect(t, testkit.Files{"results.jsonl": rows, "server.log": log}.Folder(t))
		require.Equal(t, map[string]float64{"P1/a": 32, "P1/b": 80, "P3/a": 40}, stageMeans(a), zone)
	}
}

func TestLinesThatCouldBeEithersAreNotSplit(t *testing.T) {
	for name, c := range map[string]struct {
		secondAt float64
		log      string
	}{
		"at the same time": {0, stageLog(0, 0, 40, 40)},
		"an hour apart":    {3600, stageLog(0, 0, 40, 40)},
		"another day":      {100, stageLog(72, 0, 40, 40)},
		"no timestamps":    {100, "stage=Denoise time_s=32\n"},
	} {
		rows := testkit.Rows("P1", "a", 0, nil, 40, 40) + testkit.Rows("P1", "b", c.secondAt, nil, 40, 40)
		require.Equal(t, map[string]float64{"P1/": 32}, stageMeans(collect(t, testkit.Files{"results.jsonl": rows, "server.log": c.log}.Folder(t))), name)
	}
}

func TestTheOrderOfEntriesChangesNothing(t *testing.T) {
	files := testkit.Files{
		"P1/results.jsonl": three, "P1/again.jsonl": three, "P1/late.jsonl": testkit.Rows("P1", "s", 500, nil, 0.1, 0.7),
		"P1/a.log": stageLog(0, 0, 10, 20), "P1/b.log": stageLog(0, 30, 30), "P3/results.jsonl": "oops\n" + testkit.Rows("P3", "s", 0, nil, 1),
	}
	order := slices.Sorted(maps.Keys(files))
	forwards := collect(t, testkit.Save(t, "b", testkit.Gzip(t, files.Tar(t, order...))))
	slices.Reverse(order)
	require.Equal(t, forwards, collect(t, testkit.Save(t, "b", files.Tar(t, order...))))

	var extract bytes.Buffer
	require.NoError(t, facts.Expand(&extract, forwards.Attachments[facts.ExtractName]))
	require.Equal(t, 3, strings.Count(extract.String(), `"stage":"Denoise"`))
}

func TestWhatIsNotReadIsNamed(t *testing.T) {
	packed := testkit.Gzip(t, []byte(testkit.Rows("P2", "s", 0, nil, testkit.Around(1, 5000)...)))
	a := collect(t, testkit.Files{
		"results.jsonl": three, "P4/results.jsonl": "", "cut.jsonl.gz": string(packed[:len(packed)-4]), "P3.tar": string(testkit.Files{"x": "y"}.Tar(t)),
		"table.csv": "scenario,latency_s\na,1\n", "wrapped.json": `{"results": [{"latency_s": 1}]}`,
		"P5/t2v.jsonl": `{"latency": 1}`, "P6/t2v.jsonl": "{'latency_s': 1}\n", "prompts.jsonl": `{"prompt": "a"}`,
		"config.json": `{"scenario": "s", "success": true}`, "out.mp4": "\x00\x00\x00\x20ftypisom\x00\x00\x02\x00",
	}.Folder(t))
	var paths []string
	for _, w := range a.Warnings {
		paths = append(paths, w.Path)
	}
	require.Equal(t, []string{"P3.tar", "P4/results.jsonl", "P5/t2v.jsonl", "P6/t2v.jsonl", "cut.jsonl.gz", "table.csv", "wrapped.json"}, paths)
	require.Equal(t, 5000, a.Groups[1].Completed)
}

func TestTheLightClientIsRelabelledByItsFolder(t *testing.T) {
	root := testkit.Files{"light_RVA_4active/results.jsonl": testkit.Rows("LIGHT_tp2x4_one_active", "s", 0, nil, 1)}.Folder(t)
	for _, path := range []string{root, root + "/light_RVA_4active"} {
		require.Equal(t, "LIGHT_tp2x4_four_active", collect(t, path).Groups[0].Deployment)
	}
}

func TestABundleWithNothingIsUnusable(t *testing.T) {
	for content, want := range map[string]string{"hello\n": "results.jsonl:1", `{"latency_s": 1, "warmup": true}`: "only warm-up"} {
		_, err := bundle.Collect(t.Context(), archive.Source{Path: testkit.Files{"results.jsonl": content}.Folder(t)}, bundle.Options{})
		require.Equal(t, fault.Unusable, fault.Of(err).Code)
		require.ErrorContains(t, err, want)
	}
}

func TestTimelinesAreThinnedButLoseNoRequest(t *testing.T) {
	a := collect(t, testkit.Files{"r.jsonl": testkit.Rows("P1", "s", 0, nil, append([]float64{9}, testkit.Around(1, 5000)...)...)}.Folder(t))
	var timeline facts.Timeline
	require.NoError(t, facts.Unpack(a.Attachments[facts.TimelineName("P1")], &timeline))
	points, total := timeline.Lanes[0].Succeeded, 0
	for _, p := range points {
		total += p.Count
	}
	require.LessOrEqual(t, len(points), 120)
	require.Equal(t, 5001, total)
	require.Equal(t, facts.Point{Latency: 9, Count: 1}, points[0])
}

func TestLinesOfOtherRunsAreSetAside(t *testing.T) {
	short, long := slices.Repeat([]float64{100}, 18), slices.Repeat([]float64{130}, 18)
	files := testkit.Files{"P1/results.jsonl": testkit.Rows("P1", "s", 0, nil, short...), "P3/results.jsonl": testkit.Rows("P3", "s", 1800, nil, long...)}
	files["server.log"] = stageLog(0, -1000, short[:10]...) + stageLog(0, 0, short...) + stageLog(0, 1800, long...)
	require.Equal(t, map[string]float64{"P1/s": 80, "P3/s": 104, "/": 80}, stageMeans(collect(t, files.Folder(t))))

	files["P3/server.log"], files["server.log"] = stageLog(2, 1000, 500)+stageLog(2, 1800, long...), ""
	require.Equal(t, map[string]float64{"P3/s": 104, "P3/": 400}, stageMeans(collect(t, files.Folder(t))))
}

func TestLookAlikesAreNotRows(t *testing.T) {
	a := collect(t, testkit.Files{
		"cross_instance_20260914/results.jsonl": three, "cross_instance_20260914/slo.json": `{"latency_s": 120}`,
		"cross_instance_20260914/server.log": strings.Repeat("{\"stage\": \"mux\", \"time_s\": 9}\n{\"event\": \"done\", \"latency_s\": 10}\n", 3),
	}.Folder(t))
	require.Len(t, a.Groups, 1)
	require.Zero(t, a.Deployments[0].Instances)
	require.Equal(t, map[string]float64{"P1/s": 9}, stageMeans(a))
}
