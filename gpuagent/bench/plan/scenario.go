package plan

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"stallwatch/internal/facts/label"
)

// A scenario's name is a folder of the bundle.
var scenarioName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]{0,59}$`)

var requestKeys = []string{"path", "json", "multipart", "prompts", "headers", "job", "concurrency"}

func readScenarios(top section) (scenarios []*Scenario) {
	for key, value := range top.pairs("scenarios") {
		name := key.Value
		sameName := func(other *Scenario) bool { return strings.EqualFold(other.Name, name) }
		switch {
		case len(scenarios) == maxScenarios:
			top.fail(key, "a plan may have %d scenarios at most", maxScenarios)
			return scenarios
		case !scenarioName.MatchString(name):
			top.fail(key, "%.60q cannot name a scenario: use up to 60 letters, digits, _, . and -", name)
		case label.PNumber(name) != "" || label.IsRepeat(name) || label.IsWorker(name) || label.Instance(name) != "":
			top.fail(key, "%q cannot name a scenario: a report would take it for a deployment, a repeat or an instance", name)
		case slices.ContainsFunc(scenarios, sameName):
			top.fail(key, "%q differs from another scenario only in case", name)
		}
		keys := append([]string{"command", "timeout"}, requestKeys...)
		scenarios = append(scenarios, readScenario(top.section(key, value, fmt.Sprintf("the scenario %.60q", name), keys...)))
	}
	if len(scenarios) == 0 && top.value("scenarios").Kind == yaml.MappingNode {
		top.fail(top.key("scenarios"), "the plan needs a scenario")
	}
	return scenarios
}

func readScenario(s section) *Scenario {
	scenario := &Scenario{Name: s.at.Value, Concurrency: 1, Timeout: s.duration("timeout", time.Hour)}
	switch {
	case s.has("command"):
		scenario.Command = s.text("command")
		s.checkPlaceholders(s.value("command"), toolPlaceholders)
		for _, key := range requestKeys {
			if s.has(key) {
				s.fail(s.key(key), "a scenario with a command takes no %s: its tool makes the requests", key)
			}
		}
	case s.has("path"):
		readRequest(s, scenario)
	case s.node.Kind == yaml.MappingNode:
		s.fail(s.at, "%s needs a path or a command", s.what)
	}
	return scenario
}

func readRequest(s section, scenario *Scenario) {
	scenario.Path = s.route("path")
	scenario.Headers = readHeaders(s)
	scenario.Concurrency = s.number("concurrency", 1, 1, maxConcurrency)
	bodyKey := "json"
	switch {
	case s.has("json") && s.has("multipart"):
		s.fail(s.key("multipart"), "a request has json or multipart, not both")
	case s.has("json"):
		scenario.JSON = readJSON(s)
	case s.has("multipart"):
		bodyKey = "multipart"
		scenario.Multipart = readMultipart(s)
	default:
		s.fail(s.at, "%s needs json or multipart; an empty request is json: {}", s.what)
		return
	}
	if model := valueOf(s.value(bodyKey), "model"); model != nil {
		scenario.Model = model.Value
	}
	switch {
	case s.has("prompts") && !scenario.hasPromptPlaceholder():
		s.fail(s.key("prompts"), `the prompts are not used: put "{prompt}" in the %s`, bodyKey)
	case s.has("prompts"):
		scenario.Prompts = readPrompts(s)
	case scenario.hasPromptPlaceholder():
		s.fail(s.key(bodyKey), "{prompt} needs prompts: a list, or a file with one on each line")
	}
	if s.has("job") {
		scenario.Job = readJob(s.inner("job", "poll", "every", "content"))
	}
	if scenario.Concurrency > s.plan.Requests {
		s.note(s.key("concurrency"), "requests is below this concurrency, so less than one wave of them is sure to be measured")
	}
	if len(scenario.Prompts) > s.plan.Requests {
		s.note(s.key("prompts"), "the first %d of the %d prompts are measured, as requests says", s.plan.Requests, len(scenario.Prompts))
	}
}

func (s *Scenario) hasPromptPlaceholder() bool {
	inField := func(part Part) bool {
		return part.FileName == "" && bytes.Contains(part.Content, []byte(promptPlaceholder))
	}
	return bytes.Contains(s.JSON, []byte(promptPlaceholder)) || slices.ContainsFunc(s.Multipart, inField)
}

func readJob(s section) *Job {
	s.require("poll")
	job := &Job{Poll: s.route("poll"), Content: s.route("content"), Every: s.duration("every", 100*time.Millisecond)}
	for key, path := range map[string]string{"poll": job.Poll, "content": job.Content} {
		if path != "" && !strings.Contains(path, "{id}") {
			s.fail(s.key(key), "%s needs {id}, as in /v1/videos/{id}", key)
		}
	}
	return job
}
