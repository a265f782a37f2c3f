package settings_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/bundle/read/settings"
	"stallwatch/internal/facts"
)

func read(t *testing.T, text string) (parsed.Settings, []string) {
	s, problems, err := settings.Parse(strings.NewReader(text))
	require.NoError(t, err)
	return s, problems
}

func TestLabels(t *testing.T) {
	s, problems := read(t, `{"labels": [
		{"path": "./old/", "deployment": "before"}, {"path": "new\\run[1]", "deployment": "after"}, {"path": "*chat*", "scenario": "chat"},
		{"path": "old/**/long-*.json", "scenario": "long"}]}`)
	require.Empty(t, problems)
	for file, want := range map[string]facts.Owner{
		"old/a/b.log":            {Deployment: "before"},
		"older/b.log":            {},
		"x/old/b.log":            {},
		"new/run[1]/chat-1.json": {Deployment: "after", Scenario: "chat"},
		"old/long-chat.json":     {Deployment: "before", Scenario: "long"},
		"mychat/a/trace.json":    {Scenario: "chat"},
	} {
		require.Equal(t, want, s.About(file).Owner, file)
	}
}

func TestBadFieldsAreNamedAndTheRestIsKept(t *testing.T) {
	s, problems := read(t, `{"name": " nightly ", "basline": "P1", "baseline": ["P1"], "tags": {"commit": "abc", "build": 12, "host": null, "gpus": [1]},
		"labels": [{"path": "a"}, 3, {"path": ".", "scenario": "s", "instance": 1}]}`)
	require.Equal(t, parsed.Settings{
		Name: "nightly", Tags: map[string]string{"commit": "abc", "build": "12"}, Labels: []parsed.Label{{Path: ".", Statement: parsed.Statement{Owner: facts.Owner{Scenario: "s"}}}},
	}, s)
	require.Equal(t, "s", s.About("a/b").Scenario)
	require.Equal(t, []string{
		"baseline was ignored: it is not a text",
		`"basline" was ignored: the fields are name, tags, baseline and labels`,
		"label 1 was ignored: it needs a path, and a deployment or a scenario",
		"label 2 was ignored: it is not an object",
		`"instance" in label 3 was ignored: the fields are path, deployment and scenario`,
		`the tag "gpus" was ignored: it is not a text`,
	}, problems)
}

func TestCommentsAndTrailingCommasAreRead(t *testing.T) {
	s, problems := read(t, "{\"name\": \"a // b\", // nightly\n\"tags\": {\"k\": \"v\",},\n} // end\n```\n")
	require.Empty(t, problems)
	require.Equal(t, parsed.Settings{Name: "a // b", Tags: map[string]string{"k": "v"}}, s)
}

func TestAnUnreadableFileIsOneProblem(t *testing.T) {
	for text, want := range map[string]string{"{\n\"name\": \"x\"\n\"y\"}": "not JSON at line 3", strings.Repeat("[", 1<<20): "not JSON", "[]": "not an object", "": "not JSON", strings.Repeat(" ", 2<<20): "larger"} {
		s, problems := read(t, text)
		require.Zero(t, s)
		require.Len(t, problems, 1)
		require.Contains(t, problems[0], want)
	}
}
