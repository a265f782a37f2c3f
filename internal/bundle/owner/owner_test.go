package owner_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
)

func TestOwners(t *testing.T) {
	var works []*owner.Work
	for _, w := range [][4]string{
		{"one/client/results.jsonl", "P1_single", "t2v", "0"},
		{"one/client/results.jsonl", "P1_single", "t2v_long", "0"},
		{"three/results.jsonl", "P3_four", "t2v", "0"},
		{"mix/results.jsonl", "P10_mixed", "t2v", "0"},
		{"mix/results.jsonl", "P10_mixed", "i2v", "instance1"},
	} {
		works = append(works, &owner.Work{File: w[0], Owner: facts.Owner{Deployment: w[1], Scenario: w[2]}, Instance: w[3]})
	}
	index := owner.NewIndex(works)
	for file, want := range map[string][2]string{
		"one/logs/server.log":            {"P1_single", ""},
		"one/logs/T2V.log":               {"P1_single", "t2v"},
		"one/t2v/t2v_long-0.log":         {"P1_single", "t2v_long"},
		"three/p1.log":                   {"P3_four", "t2v"},
		"profiles/p1/server_p3.log":      {"P3_four", "t2v"},
		"profiles/P10/instance_01/a.log": {"P10_mixed", "i2v"},
		"three/instance2/server.log":     {"P3_four", ""},
		"profiles/tp1/server.log":        {"", ""},
		"p1_vs_p3.log":                   {"", ""},
	} {
		claim := index.Of(file)
		require.Equal(t, want, [2]string{claim.Deployment, claim.Scenario}, file)
		require.Equal(t, file == "three/instance2/server.log", claim.Idle, file)
	}
}

func TestLabelsFromPaths(t *testing.T) {
	for file, want := range map[string][2]string{
		"P1/p3_fl/client/t2v.jsonl.gz":      {"p3_fl", "t2v"},
		"p50ms/a/chat-20260102-030405.json": {"a", "chat"},
		"rows.txt":                          {"default", "rows.txt"},
	} {
		require.Equal(t, want, [2]string{label.Deployment(file), label.Scenario(file)})
	}
}
