package bundle_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/facts"
	"stallwatch/internal/testkit"
)

// printed is a block of results, from pairs of a label and its value.
func printed(pairs ...any) string {
	text := "============ Serving Benchmark Result ============\n"
	for i := 0; i < len(pairs); i += 2 {
		text += fmt.Sprintf("%-40s %-10v\n", fmt.Sprint(pairs[i], ":"), pairs[i+1])
	}
	return text + strings.Repeat("=", 50) + "\n"
}

func vllmBlock(concurrency int, latency string) string {
	return printed("Successful requests", 9, "Failed requests", 1, "Maximum request concurrency", concurrency, "Benchmark duration (s)", "30.00",
		"Total input tokens", 900, "Total generated tokens", 450, "Output token throughput (tok/s)", "15.00", "Peak output token throughput (tok/s)", "99.00",
		"Median TTFT (ms)", "100.00", "P99 ITL (ms)", "40.00", "Mean E2EL (ms)", latency)
}

// runsOf has a line for each run that counts: its load, its model and its requests.
func runsOf(a *facts.Analysis) (runs []string) {
	for _, s := range a.Sources {
		if s.LeftOut == "" {
			runs = append(runs, fmt.Sprintf("%s|%s|%d", s.Demand, s.Work.Model, s.Requests))
		}
	}
	return runs
}

func readLog(t *testing.T, text string) *facts.Analysis {
	return collect(t, testkit.Files{"P1/bench.log": text}.Folder(t))
}

func TestConsoleBlocksAsLogsHoldThem(t *testing.T) {
	plain := "starting\n" + vllmBlock(4, "1500.25") + "[Denoise] finished in 2 seconds\n" + vllmBlock(16, "2500.00")
	eachLine := func(form string) string { return regexp.MustCompile(`(?m)^(.+)$`).ReplaceAllString(plain, form) }
	for name, text := range map[string]string{
		"plain":            plain,
		"from CI":          eachLine("bench\tRun: sweep\t2026-01-05T10:00:00.1234567Z $1"),
		"coloured":         eachLine("\x1b[36m(client pid=7)\x1b[0m \x1b[1m$1\x1b[0m"),
		"among others":     eachLine("$1\nINFO: Avg prompt throughput: 12.0"),
		"from a page":      strings.ReplaceAll(plain, " ", "\u00a0"),
		"from Windows":     strings.ReplaceAll(plain, "\n", "\r\n"),
		"carriage returns": strings.ReplaceAll(plain+strings.Repeat("later\n", 20_000)+"end", "\n", "\r"),
		"after a long bar": strings.Repeat("\r 50%|#####     | 5/10", 30_000) + plain,
		"no last newline":  strings.TrimSpace(plain),
	} {
		a := readLog(t, text)
		require.Empty(t, a.Warnings, name)
		require.Equal(t, []string{"concurrency 4||10", "concurrency 16||10"}, runsOf(a), name)
		g := a.Groups[0]
		require.InDeltaSlice(t, []float64{1.50025, 0.1, 0.04, 15, 30, 50},
			[]float64{*g.Reported.Mean, *g.TTFT.P50, *g.ITLP99, *g.TokensPerS, *g.Duration, g.Work.OutputTokens}, 1e-9, name)
		require.Equal(t, 1, a.StageRecords, name)
	}
}

func TestTheLoadOfAConsoleBlock(t *testing.T) {
	old := printed("Successful requests", 8, "Mean TTFT (ms)", "5.00")
	arguments := "Namespace(backend='vllm', api_key='s3cret', model='org/m', num_prompts=10)\n"
	for want, text := range map[string]string{
		"||8":               old,
		"|org/m|10":         arguments + "Traffic ramp-up strategy: linear.\nMaximum request concurrency: 4\n" + old,
		"unlimited load||8": printed("Successful requests", 8, "Failed requests", 0),
		"0.125 requests/s||8": "Traffic request rate: 0.125\nMaximum request concurrency: None\n" +
			printed("Successful requests", 8, "Request rate configured (RPS)", "0.12"),
		"concurrency 4|org/m|10": arguments + "Traffic request rate: inf\nMaximum request concurrency: 4\n" + old,
		"2 requests/s|org/m|8": arguments + printed("Traffic request rate", "2.0", "Max request concurrency", "not set",
			"Successful requests", 8, "Concurrency", "3.10", "Mean E2E Latency (ms)", "900.00"),
		"concurrency 2|org/video|5": printed("Model", "org/video", "Request rate", "inf", "Max request concurrency", 2,
			"Successful requests", "4/5", "Latency Mean (s)", "7.1234"),
	} {
		a := readLog(t, text)
		require.Equal(t, []string{want}, runsOf(a))
		require.NotContains(t, fmt.Sprint(a.Facts), "s3cret")
	}
	twice := readLog(t, "Maximum request concurrency: 4\n"+old+printed("Successful requests", 7))
	require.Equal(t, []string{"concurrency 4||8", "||7"}, runsOf(twice), "an announcement is for one run")
}

func TestDamagedConsoleBlocksAreNamed(t *testing.T) {
	good, other := vllmBlock(4, "1500.25"), vllmBlock(8, "1700.25")
	for message, text := range map[string]string{
		"mixed with another":    good + printed("Successful requests", 8, "Successful requests", 9),
		"does not say how many": good + printed("Successful requests", "%d"),
		"copy of an earlier":    good + good,
	} {
		a := readLog(t, text)
		require.Len(t, a.Groups, 1, message)
		require.Equal(t, 9, a.Groups[0].Completed, message)
		require.Len(t, a.Warnings, 1, message)
		require.Contains(t, a.Warnings[0].Message, message)
	}
	start, _, _ := strings.Cut(other, "00.25")
	cut := readLog(t, start)
	require.Nil(t, cut.Groups[0].Reported.Mean, "17 is not the latency")
	require.Contains(t, cut.Warnings[0].Message, "no closing line")
}

func TestADiffusionSummaryTakesItsLoadFromTheConsole(t *testing.T) {
	a := collect(t, testkit.Files{
		"P1/t2v.json": `{"duration": 28.123, "completed_requests": 4, "failed_requests": 1, "throughput_qps": 0.14, "latency_mean": 7.03456,
			"latency_p99": 7.5, "stage_durations_mean": {"diffuse": 6}, "model": "org/video"}`,
		"P1/run.log": printed("Benchmark duration (s)", "28.12", "Max request concurrency", 2, "Successful requests", "4/5", "Latency Mean (s)", "7.0346"),
	}.Folder(t))
	require.Equal(t, []string{"concurrency 2|org/video|5"}, runsOf(a))
	require.Equal(t, "t2v", a.Groups[0].Scenario)
	require.InDelta(t, 7.03456, *a.Groups[0].Reported.Mean, 1e-9)
	require.InDelta(t, 7.5, *a.Groups[0].Reported.P99, 1e-9)
}
