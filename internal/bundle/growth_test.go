package bundle_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
)

// growths add the i-th of many like things to a bundle. What is added to one path makes one file.
var growths = []struct {
	name string
	add  func(i int, add func(path, content string))
}{
	{"a log over many scenarios", func(i int, add func(string, string)) {
		add("P1/r.jsonl", testkit.Rows("P1", fmt.Sprint("s", i), float64(11*i), nil, 10))
		add("P1/server.log", strings.Repeat(stampedStage(11*i+9, 8), 10))
	}},
	{"a log that fits many time zones", func(i int, add func(string, string)) {
		for at := 200 * i; at < 200*(i+1); at += 10 {
			add("P1/r.jsonl", testkit.Rows("P1", fmt.Sprint("s", i/2500), float64(at), nil, 9.9))
			add("P1/server.log", strings.Repeat(stampedStage(at+8, 0.15), 3))
		}
	}},
	{"many logs over one deployment", func(i int, add func(string, string)) {
		add("P1/r.jsonl", testkit.Rows("P1", "s", float64(110*i), nil, testkit.Around(10, 10)...))
		add(fmt.Sprintf("P1/%d.log", i), stampedStage(110*i+9, 8))
	}},
	{"logs named after deployments", func(i int, add func(string, string)) {
		add("r.jsonl", testkit.Rows(fmt.Sprint("d", i), "s", 0, nil, 10))
		add(fmt.Sprintf("logs/d%d.log", i), "stage=denoise time_s=1\n")
	}},
	{"logs with a label", func(i int, add func(string, string)) {
		add("r.jsonl", testkit.Rows("P1", fmt.Sprint("s", i), 0, nil, 10))
		add(fmt.Sprintf("logs/s%d.log", i), "stage=denoise time_s=1\n")
		if i == 0 {
			add("stallwatch.json", `{"labels": [{"path": "logs", "deployment": "P1"}]}`)
		}
	}},
	{"files that may be copies", func(i int, add func(string, string)) {
		add(fmt.Sprintf("P1/%d.jsonl", i), testkit.Rows("P1", "s", float64(50*i), nil, testkit.Around(10, 2+i%3)...))
	}},
	{"summaries", func(i int, add func(string, string)) {
		add(fmt.Sprintf("P%d/s%d.json", 1+i%2, i/2), testkit.Served(4, 1+float64(i)/1000, nil))
	}},
	{"instances of a mixed host", func(i int, add func(string, string)) {
		for _, group := range [][2]string{{"P1", "a"}, {"P1", "b"}, {"P5", "a"}, {"P5", "b"}} {
			add("r.jsonl", testkit.Rows(group[0], group[1], 0, testkit.Row{"instance": i}, 10, 11))
		}
	}},
	{"ranks", func(i int, add func(string, string)) {
		add(fmt.Sprintf("P1/rank%d.json", i), testkit.Profile(0.6, 0.1+float64(i%3)/10, 0.1, 0.1))
	}},
	{"stages", func(i int, add func(string, string)) {
		for _, deployment := range []string{"P1", "P3"} {
			add(deployment+"/r.jsonl", testkit.Rows(deployment, "s", float64(11*i), nil, 10))
			add(deployment+"/server.log", fmt.Sprintf("stage=s%d time_s=0.001\n", i))
		}
	}},
}

// BenchmarkGrowth makes each report at one size and at ten times that, which should take about ten times as long.
func BenchmarkGrowth(b *testing.B) {
	for _, growth := range growths {
		for _, size := range []int{500, 5000} {
			b.Run(fmt.Sprint(growth.name, "/", size), func(b *testing.B) {
				pieces := map[string][]string{}
				for i := range size {
					growth.add(i, func(path, content string) { pieces[path] = append(pieces[path], content) })
				}
				files := testkit.Files{}
				for path, content := range pieces {
					files[path] = strings.Join(content, "")
				}
				source := archive.Source{Path: testkit.Save(b, "b.tar", files.Tar(b))}
				for b.Loop() {
					a, err := bundle.Collect(b.Context(), source, bundle.Options{})
					require.NoError(b, err)
					_, err = report.New(&a.Facts, report.Options{})
					require.NoError(b, err)
				}
			})
		}
	}
}
