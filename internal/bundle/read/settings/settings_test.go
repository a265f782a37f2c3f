package settings_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/read/settings"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/filelabel"
)

func read(t *testing.T, text string) (facts.Settings, []string) {
	s, problems, err := settings.Parse(strings.NewReader(text))
	require.NoError(t, err)
	return s, problems
}

func TestEveryFieldOfALabel(t *testing.T) {
	const every = `{"path":"a b ","part":2,"deployment":"d","scenario":"s","instance":"0","repeat":"3","model":"m","concurrency":4,"rate":0,"leave_out":false,"overrides":true}`
	s, problems := read(t, `{"labels": [`+every+`, {"path": "a", "repeat": 1, "concurrency": "16", "rate": "inf"}]}`)
	require.Empty(t, problems)
	require.Equal(t, every, s.Labels[0].String())
	require.Equal(t, `{"path":"a","repeat":"1","concurrency":16,"rate":0}`, s.Labels[1].String())
}

func TestBadValuesOfALabel(t *testing.T) {
	for _, field := range []string{
		`"rate": -1`, `"rate": "NaN"`, `"rate": 1e999`, `"concurrency": "many"`, `"concurrency": [4]`, `"leave_out": "perhaps"`,
		`"deployment": {}`, `"model": "` + strings.Repeat("m", 201) + `"`,
	} {
		s, problems := read(t, `{"labels": [{"path": "a", "scenario": "s", `+field+`}]}`)
		require.Len(t, problems, 1, field)
		require.Equal(t, `{"path":"a","scenario":"s"}`, s.Labels[0].String(), field)
	}
	s, problems := read(t, `{"labels": [{"path": "a", "part": "second", "leave_out": true}]}`)
	require.Empty(t, s.Labels)
	require.Equal(t, []string{"label 1 was ignored: part must be a whole number from 1"}, problems)
}

func TestBadFieldsAreNamedAndTheRestIsKept(t *testing.T) {
	s, problems := read(t, `{"name": " nightly ", "basline": "P1", "baseline": ["P1"], "tags": {"commit": "abc", "build": 12, "host": null, "gpus": [1]},
		"labels": [{"path": "a"}, 3, {"path": ".", "scenario": "s", "gpu": 1}]}`)
	require.Equal(t, facts.Settings{
		Name: "nightly", Tags: map[string]string{"commit": "abc", "build": "12"}, Labels: []filelabel.Label{{Path: ".", Statement: filelabel.Statement{Scenario: "s"}}},
	}, s)
	require.Equal(t, []string{
		"baseline was ignored: it is not a text",
		`"basline" was ignored: the fields are name, tags, baseline and labels`,
		"label 1 was ignored: a label must say something of its files, such as their deployment",
		"label 2 was ignored: it is not an object",
		`"gpu" in label 3 was ignored: the fields are ` + strings.Join(filelabel.Fields, ", "),
		`the tag "gpus" was ignored: it is not a text`,
	}, problems)
}

func TestCommentsAndTrailingCommasAreRead(t *testing.T) {
	s, problems := read(t, "{\"name\": \"a // b\", // nightly\n\"tags\": {\"k\": \"v\",},\n} // end\n```\n")
	require.Empty(t, problems)
	require.Equal(t, facts.Settings{Name: "a // b", Tags: map[string]string{"k": "v"}}, s)
}

func TestAnUnreadableFileIsOneProblem(t *testing.T) {
	for text, want := range map[string]string{"{\n\"name\": \"x\"\n\"y\"}": "not JSON at line 3", strings.Repeat("[", 1<<20): "not JSON", "[]": "not an object", "": "not JSON", strings.Repeat(" ", 2<<20): "larger"} {
		s, problems := read(t, text)
		require.Zero(t, s)
		require.Len(t, problems, 1)
		require.Contains(t, problems[0], want)
	}
}
