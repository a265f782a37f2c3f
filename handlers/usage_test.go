package handlers_test

import (
	"encoding/json"
	"fmt"
	"image/png"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/auth"
	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
	"stallwatch/internal/training/usage"
)

const hour = 3600

// toMidnight is the seconds from the test kit's epoch to the start of 22 September 2026.
const toMidnight = 35200

// hold posts a run whose ranks each take two hours from a start. The last of them waits so many of those seconds for data.
func (s *site) hold(name string, ranks int, start, waiting float64, about string) {
	var lines []byte
	for rank := range ranks {
		sender := testkit.Sender{Source: fmt.Sprint(rank), Rank: rank}
		sender.Event("about", start, about)
		wait := 0.0
		if rank == ranks-1 {
			wait = waiting
		}
		sender.Add(span.Span, "data_loading", start, start+wait)
		sender.In(1, span.Span, "step", start+wait, start+2*hour)
		lines = append(lines, sender.Take()...)
	}
	_, err := s.app.Runs.Post(s.t.Context(), name, lines)
	require.NoError(s.t, err)
}

func teamSite(t *testing.T) *site {
	s := newIdleSite(t)
	s.hold("lean", 2, 0, 0, `{"tags": ["team:speech"], "command": ["python", "train.py", "--workers", "8", "--amp", "lr=1"], "git_commit": "aaa"}`)
	s.hold("=starved", 8, toMidnight-hour/2, hour, `{"tags": ["team:vision", "big"], "command": ["python", "train.py", "--workers=0", "lr=1"], "git_commit": "bbb"}`)
	s.hold("bare", 1, 0, hour/2, `{"tags": 5}`)
	return s
}

func (s *site) usage(query string) (u usage.Usage) {
	require.NoError(s.t, json.Unmarshal([]byte(s.get("/api/v1/usage?"+query)), &u))
	return u
}

func TestUsage(t *testing.T) {
	s := teamSite(t)
	u := s.usage("price=2")
	require.Equal(t, usage.Amount{GPUHours: 22, WastedHours: 8.5, Cost: new(44.0), WastedCost: new(17.0)}, u.Amount)
	require.Equal(t, map[string]float64{"step": 13.5, "data_loading": 8.5}, u.Categories)
	var rows []string
	for _, run := range u.Runs {
		rows = append(rows, fmt.Sprintln(run.Name, run.GPUHours, run.WastedHours, run.MainCause != nil))
	}
	for _, tag := range u.ByTag {
		rows = append(rows, fmt.Sprintln(tag.Tag, tag.GPUHours))
	}
	for _, day := range u.Days {
		rows = append(rows, fmt.Sprintln(day.Date, day.GPUHours, day.WastedHours))
	}
	require.Equal(t, "=starved 16 8 true\nbare 2 0.5 true\nlean 4 0 false\nbig 16\nteam:vision 16\nteam:speech 4\n 2\n2026-09-21 10 2.5\n2026-09-22 12 6\n", strings.Join(rows, ""))

	for query, hours := range map[string]float64{
		"to=2026-09-21": 10, "from=2026-09-22": 12, "from=2026-09-22T02:00:00+01:00": 4, "from=2026-09-23": 0, "from=&to=&tag=": 22,
		"tag=team=speech": 4, "tag=big&tag=team:vision": 16, "tag=big,team:speech": 0, "tag=team": 0,
	} {
		require.Equal(t, hours, s.usage(query).GPUHours, query)
	}
	for _, query := range []string{"from=yesterday", "from=2026-02-02&to=2026-01-01", "to=9999-12-31", "price=-1", "price=NaN", "price=1e308"} {
		s.json(http.StatusBadRequest, http.MethodGet, "/api/v1/usage?"+query, nil)
	}
	require.Contains(t, s.get("/usage?from=2026-09-01&price=2&csv=runs"), "'=starved,16,8,0.5,32,16,data loading,\"big, team:vision\"\r\n")
}

func TestUsageFollowsNewRecordsExpiryAndDeletion(t *testing.T) {
	s := teamSite(t)
	require.Equal(t, 22.0, s.usage("").GPUHours)
	sender := testkit.Sender{Source: "more"}
	sender.In(2, span.Span, "step", 2*hour, 3*hour)
	s.post("bare", sender.Take())
	require.NoError(t, s.app.Runs.Expire(t.Context(), time.Now().Add(time.Hour)))
	require.Equal(t, 23.0, s.usage("").GPUHours)
	s.call(http.MethodDelete, "/api/v1/runs/lean", nil)
	require.Equal(t, 19.0, s.usage("").GPUHours)
}

func TestRunsAreFilteredByTagAndStatus(t *testing.T) {
	s := newIdleSite(t)
	pass := s.stopClock()
	s.hold("quiet", 1, 0, 0, `{"tags": ["a"]}`)
	s.hold("ended", 1, 0, 0, `{"tags": ["a", "b"]}`)
	sender := testkit.Sender{Source: "agent"}
	sender.Event("job_end", 2*hour, `{"exit_code": 1}`)
	s.post("ended", sender.Take())
	pass(time.Minute)
	s.hold("live", 1, 0, 0, `{"tags": ["ab"]}`)
	for query, want := range map[string]string{
		"tag=a": "ended quiet", "tag=a&tag=b": "ended", "status=silent": "quiet", "status=running": "live", "status=failed&tag=a": "ended", "status=finished": "",
	} {
		var names []string
		for _, run := range s.json(http.StatusOK, http.MethodGet, "/api/v1/runs?"+query, nil)["runs"].([]any) {
			names = append(names, run.(map[string]any)["name"].(string))
		}
		require.Equal(t, want, strings.Join(names, " "), query)
	}
	s.json(http.StatusBadRequest, http.MethodGet, "/api/v1/runs?status=other", nil)
}

func TestAComparisonSaysWhatDiffered(t *testing.T) {
	s := teamSite(t)
	differences := s.json(http.StatusOK, http.MethodGet, "/api/v1/compare/runs?base=lean&head=%3Dstarved", nil)["differences"]
	require.Equal(t, "[map[base:8 head:0 what:--workers] map[base:(given) head:(not given) what:--amp] map[base:2 head:8 what:Ranks] "+
		"map[base:aaa head:bbb what:Commit] map[base:team:speech head:big, team:vision what:Tags]]", fmt.Sprint(differences))
	require.Contains(t, s.get("/compare/runs.md?base=lean&head=%3Dstarved"), "workers")
	require.Contains(t, s.get("/compare/runs?base=lean&head=bare"), "(not known)")
}

func TestARunsLinkHasAPreviewUntilItIsRevoked(t *testing.T) {
	s := teamSite(t)
	writer := bearer(s.token("w", auth.Writer))
	token := s.json(http.StatusCreated, http.MethodPost, "/api/v1/runs/lean/shares", nil, writer...)["token"].(string)
	require.Contains(t, s.get("/s/"+token), `og:image" content="`+s.URL+"/s/"+token+`.png"`)
	image, err := png.Decode(strings.NewReader(s.get("/s/" + token + ".png")))
	require.NoError(t, err)
	require.Equal(t, 1200, image.Bounds().Dx())
	s.call(http.MethodDelete, "/api/v1/shares/"+token, nil, writer...)
	require.Equal(t, http.StatusNotFound, s.call(http.MethodGet, "/s/"+token+".png", nil).status)
}

func TestBrowserUsageByPeriodTagAndPrice(t *testing.T) {
	s := teamSite(t)
	b := newTab(t, s.URL+"/usage?from=2026-09-01")
	b.shows("#verdict", "3 runs used 22")
	b.chartsDrawn("days")
	b.choose("#set-to", "2026-09-21")
	b.shows("#verdict", "3 runs used 10")
	b.choose("#set-price", "3")
	b.shows("#page", "30.00")
	b.click("#tags tbody a")
	b.shows("#verdict", "1 run used 4")
	require.Equal(t, "big", b.value("#set-tag"))
}

// BenchmarkUsage reads a quarter with 10,000 runs of 8 ranks, among 20 teams. The first read has no roll-ups, as after an upgrade.
func BenchmarkUsage(b *testing.B) {
	const runs, period = 10_000, 90 * 24 * hour
	s := newIdleSite(b)
	for i := range runs {
		s.hold(fmt.Sprint("run-", i), 8, -float64(i*period/runs), float64(i%hour), fmt.Sprintf(`{"tags": ["team:%d", "nightly"]}`, i%20))
	}
	pass := s.stopClock()
	pass(time.Hour)
	s.app.Runs.Tidy(b.Context()) // it saves the runs, and frees them
	firstMS := milliseconds(func() {
		for s.usage("").Uncounted > 0 {
			continue
		}
	})
	require.Len(b, s.usage("").Runs, runs)
	for _, c := range [][2]string{
		{"page", "/usage?from=2026-01-01"}, {"one_tag", "/usage?from=2026-01-01&tag=team:3"}, {"csv", "/usage?from=2026-01-01&csv=runs"},
		{"json", "/api/v1/usage"}, {"filtered_list", "/runs?tag=team:3&status=failed"},
	} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				s.get(c[1])
			}
			b.ReportMetric(firstMS, "first_read_ms")
		})
	}
}
