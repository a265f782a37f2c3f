package main

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func TestCompareJudgesTwoBundles(t *testing.T) {
	served := func(concurrency int, latency float64) string { return testkit.Served(concurrency, latency, nil) }
	base := testkit.Files{"P1/chat.json": served(1, 1) + served(8, 2)}.Folder(t)
	for name, c := range map[string]struct {
		head  string
		flags []string
		exit  int
		says  string
	}{
		"the same, in another order": {served(8, 2) + served(1, 1), nil, 0, "The gate passed at a threshold of 10% in mean latency."},
		"exactly at the limit":       {served(1, 1.1) + served(8, 2), nil, 0, "The gate passed"},
		"slower at one load":         {served(8, 3) + served(1, 1), nil, 3, "P1 on chat at concurrency 8 got 50% slower"},
		"within the noise":           {served(8, 2) + testkit.Served(1, 1.2, testkit.Row{"std_e2el_ms": 9000}), nil, 0, "The gate passed"},
		"a second metric":            {served(8, 2) + testkit.Served(1, 1, testkit.Row{"p99_itl_ms": 15}), []string{"--metric", "mean,itl_p99"}, 3, "p99 gap between tokens"},
		"a request began to fail":    {served(8, 2) + testkit.Served(1, 1, testkit.Row{"completed": 99, "failed": 1}), nil, 3, "fails 1 of 100 requests in the head, and 0 in the base"},
		"a load is missing":          {served(8, 2), nil, 4, "The head lacks P1 on chat at concurrency 1."},
		"shorter answers":            {served(8, 2) + testkit.Served(1, 0.5, testkit.Row{"total_output_tokens": 5000}), nil, 4, "did different work in the head"},
	} {
		var out, errs bytes.Buffer
		args := append([]string{"compare", base, testkit.Files{"P1/chat.json": c.head}.Folder(t), "--fail-over", "10", "--format", "markdown"}, c.flags...)
		require.Equal(t, c.exit, run(t.Context(), args, streams{&out, &errs}), name+": "+out.String()+errs.String())
		require.Contains(t, out.String(), c.says, name)
	}
}

func TestCompareTakesTwoLoneFiles(t *testing.T) {
	var out bytes.Buffer
	before, after := testkit.Save(t, "before.json", []byte(testkit.Served(4, 1, nil))), testkit.Save(t, "after.json", []byte(testkit.Served(4, 2, nil)))
	require.Equal(t, 0, run(t.Context(), []string{"compare", before, after}, streams{&out, &out}))
	require.Contains(t, out.String(), "got 100% slower")
	require.NotContains(t, out.String(), "gate")
	require.Equal(t, 2, run(t.Context(), []string{"compare", before, after, "--fail-over", "lots"}, streams{&out, &out}))
}
