package handlers_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/facts"
	"stallwatch/internal/report/history"
	"stallwatch/internal/testkit"
	"stallwatch/internal/upload/catalog"
)

// uploadNights sends the nights in a random order. Each has a little noise, and one with the level 0 fails.
func (s *site) uploadNights(levels ...float64) []string {
	random := rand.New(rand.NewPCG(1, 2))
	ids := make([]string, len(levels))
	for _, night := range random.Perm(len(levels)) {
		latencies := testkit.Around(max(1, 10*levels[night])*(0.98+0.04*random.Float64()), 12)
		files := testkit.Files{
			"a.jsonl": testkit.Rows("P1", "chat", 0, testkit.Row{"success": levels[night] > 0}, latencies...),
			"b.jsonl": testkit.Rows("P1", "batch", 0, nil, testkit.Around(3+0.02*random.Float64(), 12)...),
		}
		ids[night] = s.upload(files, fmt.Sprintf("&name=night+%d&tag=nightly,commit:c%d&measured_at=2026-03-%02dT03:00:00Z", night, night, night+1))
	}
	return ids
}

var stepAndTrouble = []float64{1, 1, 1, 1, 1, 1.4, 1, 1, 0, 1, 1, 1, 1, 1, 1.15, 1.15, 1.15, 1.15}

func TestHistoryOrdersByMeasurementAndFindsTheStep(t *testing.T) {
	s := newSite(t)
	ids := s.uploadNights(stepAndTrouble...)
	var answer struct{ Series []history.Series }
	require.NoError(t, json.Unmarshal([]byte(s.get("/api/v1/history?tag=nightly")), &answer))
	require.Len(t, answer.Series, 2)
	require.Empty(t, answer.Series[0].Changes)
	chat := answer.Series[1]
	require.Len(t, chat.Points, len(ids))
	for night, point := range chat.Points {
		require.Equal(t, []any{ids[night], night == 8, night == 5}, []any{point.ReportID, point.AllFailed, point.Usual != nil}, night)
	}
	require.Len(t, chat.Changes, 1)
	require.Equal(t, ids[13:15], []string{chat.Changes[0].Previous.ReportID, chat.Changes[0].ReportID})
	require.InDelta(t, 1.15, *chat.Changes[0].Ratio, 0.02)
	s.json(http.StatusBadRequest, http.MethodPost, "/api/v1/reports?measured_at=yesterday", contention(3).Tar(t))
}

func TestASeriesKeepsItsLoadWhenASweepGrows(t *testing.T) {
	s := newSite(t)
	s.upload(testkit.Files{"P1/a.jsonl": testkit.Served(8, 2, nil) + testkit.Served(16, 4, nil)}, "")
	s.upload(testkit.Files{"P1/a.jsonl": testkit.Served(4, 1, nil) + testkit.Served(8, 2.2, nil) + testkit.Served(16, 4.4, nil)}, "")
	var answer struct{ Series []history.Series }
	require.NoError(t, json.Unmarshal([]byte(s.get("/api/v1/history")), &answer))
	var values []string
	for _, series := range answer.Series {
		for _, point := range series.Points {
			values = append(values, fmt.Sprintf("%v: %.1f", *series.Load.Concurrency, *point.Value))
		}
	}
	require.Equal(t, []string{"4: 1.0", "8: 2.0", "8: 2.2", "16: 4.0", "16: 4.4"}, values)
}

func TestAComparisonUsesTheNoiseOfItsBasesHistory(t *testing.T) {
	s := newSite(t)
	ids := s.uploadNights(1, 1.1, 0.92, 1.06, 0.9, 1.08, 0.95, 1)
	head := s.upload(testkit.Files{"a.jsonl": testkit.Rows("P1", "chat", 0, nil, testkit.Around(11.4, 12)...)}, "")
	comment := s.get("/compare.md?scenario=chat&fail_over=10&base=" + ids[7] + "&head=" + head)
	require.Regexp(t, `(?s)may have got 1\d% slower.*in the history of nightly.*The gate passed.*“night 7” \(commit:c7, nightly\), measured \d+ \w+ ago`, comment)
}

func TestBrowserReadsTheNewsAndFollowsAStep(t *testing.T) {
	s := newSite(t)
	s.uploadNights(stepAndTrouble...)
	b := newTab(t, s.URL+"/history?tag=nightly&figure=p95")
	b.shows("#verdict", "on 15 Mar 2026")
	b.shows("#news", "between “night 13” of 14 Mar 2026 (commit c13) and “night 14” of 15 Mar 2026 (commit c14)")
	require.Equal(t, "step for the worse,failed run,one bad run", b.text(`[...document.querySelectorAll("#news .tag")].map((tag) => tag.textContent).join()`))
	b.shows("#figures", "all failed")
	b.chartsDrawn("history")
	b.click("#news li a")
	b.shows("#verdict", "P1 on chat")
	require.Equal(t, []string{"chat", "p95"}, []string{b.value("#choose-scenario"), b.value("#choose-metric")})
}

func TestAComparisonsCommentFoldsTheRest(t *testing.T) {
	s := newSite(t)
	many := func(mean float64) testkit.Files {
		files := testkit.Files{}
		for i := range 60 {
			files["r.jsonl"] += testkit.Rows("P1", fmt.Sprint("s", i), 0, nil, testkit.Around(mean, 12)...)
		}
		return files
	}
	comment := s.get("/compare.md?base=" + s.upload(many(10), "") + "&head=" + s.upload(many(12), ""))
	open, folded, _ := strings.Cut(comment, "<details><summary>55 more groups</summary>")
	require.Equal(t, []int{5, 40}, []int{strings.Count(open, "| P1 on"), strings.Count(folded, "| P1 on")})
	require.Contains(t, folded, "And 15 more groups.\n\n</details>")
}

func BenchmarkHistoryOfTwoThousand(b *testing.B) {
	s := newIdleSite(b)
	random := rand.New(rand.NewPCG(1, 2))
	for night := range 2000 {
		id := fmt.Sprint(night)
		about := catalog.About{Name: "night " + id, Tags: []string{"commit:" + id, "nightly"}}
		_, err := s.app.DB.Enqueue(b.Context(), catalog.Entry{ID: id, Hash: id, Created: time.Now(), Measured: time.Now().AddDate(0, 0, night-2000), About: about})
		require.NoError(b, err)
		result := catalog.Result{Analysis: &facts.Analysis{}}
		for i := range 10 {
			owner := facts.Owner{Deployment: fmt.Sprint("P", 1+i%5), Scenario: fmt.Sprint("s", i/5)}
			mean := float64(10+night/300) * (1 + 0.02*random.NormFloat64())
			result.History = append(result.History, history.Group{Owner: owner, Name: owner.Scenario, Figures: map[string]float64{"mean": mean, "p95": 2 * mean}})
		}
		require.NoError(b, s.app.DB.Finish(b.Context(), id, result))
	}
	for b.Loop() {
		s.get("/history?tag=nightly")
	}
}
