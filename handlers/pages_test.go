package handlers_test

import (
	"encoding/csv"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func TestTheViewIsInTheURL(t *testing.T) {
	s := newSite(t)
	page := "/r/" + s.upload(contention(12), "")
	require.Contains(t, s.get(page), "P3 is 34% slower than P1")
	require.Contains(t, s.get(page+"?baseline=P3"), "P1 is 25% faster than P3")
	require.Contains(t, s.get(page+".md?baseline=P3&sort=mean"), "]("+s.URL+page+"?baseline=P3_four&sort=mean)")
	require.Contains(t, s.get(page+"/files/bottleneck_comparisons.json?baseline=P3"), `"baseline": "P3_four"`)
	require.Contains(t, s.get(page+"/files/stage_log_extract.jsonl"), `"server_log":"P1/server.log","stage":"denoise"`)

	_, groups, _ := strings.Cut(s.get(page+"?baseline=&sort=-mean"), `<section id="groups"`)
	require.Less(t, strings.Index(groups, "P3_four"), strings.Index(groups, "P1_single"))
}

func TestEveryTableWithALinkIsCSV(t *testing.T) {
	s := newSite(t)
	base, head := s.upload(nightly(13), ""), s.upload(nightly(11), "")
	traced := s.upload(testkit.Files{"trace.json": testkit.Profile(8, 1, 0, 1), "m.csv": "id,duration\na,1\n"}, "")
	s.train("a", 0, 30, 0.02)
	s.train("b", 0, 30, 0.4)
	for _, page := range []string{
		"/r/" + base, "/r/" + traced, "/r/" + traced + "/traces/0", "/compare?base=" + base + "&head=" + head, "/history", "/runs/a", "/compare/runs?base=a&head=b",
	} {
		links := regexp.MustCompile(`href="([^"]*csv=[^"]*)"`).FindAllStringSubmatch(s.get(page), -1)
		require.NotEmpty(t, links, page)
		for _, link := range links {
			rows, err := csv.NewReader(strings.NewReader(s.get(html.UnescapeString(link[1])))).ReadAll()
			require.NoError(t, err, link[1])
			require.Greater(t, len(rows), 1, link[1])
		}
	}
	require.Regexp(t, `^Deployment,Scenario,Completed,Failed,Mean \(s\),.*\r\nP3_four,t2v,12,0,13\.\d+,`, s.get("/r/"+s.upload(contention(12), "")+"?sort=-mean&csv=groups"))
	require.Equal(t, http.StatusNotFound, s.call(http.MethodGet, "/r/"+base+"?csv=none", nil).status)
}

func TestOddBundlesHaveAPage(t *testing.T) {
	s := newSite(t)
	const markup = `</script><img src=x>"'__f__`
	for want, files := range map[string]testkit.Files{
		"&lt;img src=x&gt;":            {markup + ".log": "[Profile] " + markup + " cost 1 seconds", "r.jsonl": testkit.Rows("P1", markup, 0, nil, 1, 2) + testkit.Rows(markup, markup, 0, testkit.Row{"instance": markup}, 2, 3)},
		"cannot be drawn over time":    {"P1/s.jsonl": testkit.Rows("P1", "s", 0, nil, 1), "P2/s.jsonl": `{"latency_s": 2}`},
		"all failed":                   {"r.jsonl": testkit.Rows("P1", "s", 0, testkit.Row{"success": false}, 1) + testkit.Rows("P2", "s", 0, nil, 1)},
		"no latency to divide by":      {"r.jsonl": testkit.Rows("P1", "s", 0, nil, 0) + testkit.Rows("P2", "s", 0, nil, 1e-300)},
		"belong to no one scenario":    {"server.log": "stage=denoise time_s=8\n"},
		"the line is not a JSON objec": {"r.jsonl": "oops\n" + testkit.Rows("P1", "s", 0, nil, 1)},
	} {
		id := s.upload(files, "")
		page := s.get("/r/"+id) + s.get("/")
		require.Contains(t, page, want)
		require.NotContains(t, page, "<img src=x")
		s.get("/r/" + id + ".md")
		s.get("/r/" + id + "/files/stage_log_extract.jsonl")
	}
}

func TestAPageDoesNotGrowWithItsRows(t *testing.T) {
	s := newSite(t)
	small, large := s.get("/r/"+s.upload(contention(500), "")), s.get("/r/"+s.upload(contention(20_000), ""))
	require.InEpsilon(t, len(small), len(large), 0.1)
}

func BenchmarkReportPage(b *testing.B) {
	s := newSite(b)
	for _, n := range []int{2_000, 200_000} {
		page := "/r/" + s.upload(contention(n), "")
		b.Run(fmt.Sprint(2*n, " rows"), func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(s.get(page))
			}
			b.ReportMetric(float64(size), "bytes/page")
		})
	}
}
