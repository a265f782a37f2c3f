package bundle_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/facts"
	"stallwatch/internal/testkit"
)

func labelled(t *testing.T, files testkit.Files, labels string) *facts.Analysis {
	files["stallwatch.json"] = `{"labels": [` + labels + `]}`
	return collect(t, files.Folder(t))
}

// sourcesOf gives each source as deployment/scenario, and whatever else is known of it.
func sourcesOf(a *facts.Analysis) string {
	var all []string
	for _, s := range a.Sources {
		words := fmt.Sprint(s.Deployment, "/", s.Scenario, " ", s.Instance, " ", s.Repeat, " ", s.Demand, " ", s.LeftOut)
		all = append(all, strings.Join(strings.Fields(words), " "))
	}
	return strings.Join(all, "; ")
}

func TestWhatLabelsSay(t *testing.T) {
	for labels, want := range map[string]string{
		``: "P1/s; b[1]/chat; b1/chat",
		`{"path": ".", "deployment": "d", "scenario": "x"}`:                           "P1/s; d/x; d/x",
		`{"path": "a/named.jsonl", "deployment": "d", "overrides": true}`:             "d/s; b[1]/chat; b1/chat",
		`{"path": "b[1]", "scenario": "exact"}`:                                       "P1/s; b[1]/exact; b1/chat",
		`{"path": "b[0-9]", "scenario": "pattern"}`:                                   "P1/s; b[1]/chat; b1/pattern",
		`{"path": ".\\b1\\", "instance": 2, "repeat": "night"}`:                       "P1/s; b[1]/chat; b1/chat 2 night",
		`{"path": "chat.*", "concurrency": 4}, {"path": "b1", "concurrency": 8}`:      "P1/s; b[1]/chat concurrency 4; b1/chat concurrency 8",
		`{"path": "b*", "leave_out": true}, {"path": "b1", "leave_out": false}`:       "P1/s; b[1]/chat a label leaves it out; b1/chat",
		`{"path": "a", "rate": 2, "overrides": true}, {"path": "a", "scenario": "x"}`: "P1/s 2 requests/s; b[1]/chat; b1/chat",
	} {
		a := labelled(t, testkit.Files{
			"a/named.jsonl": three, "b[1]/chat.jsonl": `{"latency_s": 1}`, "b1/chat.jsonl": `{"latency_s": 2}`,
		}, labels)
		require.ElementsMatch(t, strings.Split(want, "; "), strings.Split(sourcesOf(a), "; "), labels)
	}
}

func TestALabelPicksOneRunOfAFile(t *testing.T) {
	files := testkit.Files{"P1/chat.jsonl": testkit.Served(4, 1, nil) + testkit.Served(4, 2, nil)}
	a := labelled(t, files, `{"path": "P1/chat.jsonl", "part": 2, "deployment": "P2"}, {"path": "P1", "part": 3, "rate": 1}, {"path": "P9", "rate": 1}`)
	require.Len(t, a.Groups, 2)
	require.Equal(t, "P2", a.Groups[1].Deployment)
	require.Equal(t, 2, a.Sources[1].Part)
	require.Len(t, a.Warnings, 2)
	require.Contains(t, fmt.Sprint(a.Warnings), `"P1" matches no file with a part 3`)
	require.Contains(t, fmt.Sprint(a.Warnings), `"P9" matches no file`)
}

// stampedStage is a line for a stage that ended so many seconds after testkit.Epoch.
func stampedStage(end int, seconds float64) string {
	stamp := time.Unix(testkit.Epoch+int64(end), 0).UTC().Format(time.DateTime)
	return fmt.Sprintf("[%s] [DenoisingStage] finished in %.4f seconds\n", stamp, seconds)
}

func TestNoDeploymentInheritsTheLogsOfOneThatIsLeftOut(t *testing.T) {
	a := labelled(t, testkit.Files{
		"P1/r.jsonl":  testkit.Rows("P1", "s", 0, nil, 10, 10),
		"P3/r.jsonl":  testkit.Rows("P3", "s", 100, nil, 20, 20),
		"P3/own.log":  "stage=own time_s=1\n",
		"logs/p3.log": "stage=named time_s=1\n",
		"P3/gpu.json": testkit.Profile(0.6, 0.2, 0.1, 0.1),
		"shared.log":  stampedStage(9, 8) + stampedStage(19, 8) + stampedStage(119, 18) + stampedStage(139, 18),
	}, `{"path": "P3/r.jsonl", "leave_out": true}`)
	require.Equal(t, []facts.Stage{{Owner: facts.Owner{Deployment: "P1", Scenario: "s"}, Name: "DenoisingStage", Count: 2, Calls: 2, Mean: 8}}, a.Stages)
	require.Empty(t, a.Traces)
	require.Empty(t, a.SilentFolders)
}

func TestASummaryIsLeftOutWithItsRows(t *testing.T) {
	files := testkit.Files{"P1/r.jsonl": three, "P3/a.json": testkit.VLLM(1, 1, true), "P3/summary.json": testkit.VLLM(1, 1, false)}
	a := labelled(t, files, `{"path": "P3/a.json", "leave_out": true}`)
	require.Len(t, a.Groups, 1)
	require.Equal(t, "it tells of the same run as P3/a.json", a.Sources[2].LeftOut)
}
