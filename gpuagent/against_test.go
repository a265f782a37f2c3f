package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUploadAgainstABase(t *testing.T) {
	s := newHost(t).serve()
	gate := []string{"--against", "commit:abc,branch=main", "--fail-over", "10", "--format", "markdown"}
	upload := func(ratio float64, flags ...string) *process { return s.upload(benchmark(ratio).Folder(t), flags...) }

	first := upload(1, append(gate, "--tag", "branch:main", "--name", "newer")...).exits(4)
	assert.Contains(t, first.out.String(), "no other report has commit:abc or branch=main")
	upload(3, "--tag", "branch:main", "--name", "older", "--measured-at", "2020-01-02T03:00:00+02:00").exits(0)

	slower := upload(1.45, gate...).exits(3).out.String()
	assert.Regexp(t, `(?s)P3 on chat got 45% slower.*The gate failed at a threshold of 10%.*“newer” \(branch:main\).*/compare\?`, slower)
	assert.Contains(t, upload(1.05, gate...).exits(0).out.String(), "The gate passed")

	// Bytes that were sent before get their new tag, and the first tag that has a report counts.
	upload(1.45, "--tag", "commit:abc").exits(0)
	var comparison struct {
		Base   struct{ Tags []string }
		Others []struct{ Metric string } `json:"other_metrics"`
	}
	printed := upload(1.5, "--against", "commit:abc,branch:main", "--fail-over", "10", "--metric", "mean,p95", "--format", "json").exits(0).out.String()
	require.NoError(t, json.Unmarshal([]byte(printed), &comparison))
	assert.Equal(t, []string{"commit:abc"}, comparison.Base.Tags)
	assert.Equal(t, "p95", comparison.Others[0].Metric)

	upload(2, "--fail-over", "10").exits(2)
	upload(2, "--against", "branch:main", "--fail-on", "primary").exits(2)
	upload(2, "--against", "branch:main", "--fail-over", "ten").exits(2)
}
