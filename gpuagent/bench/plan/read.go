package plan

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"stallwatch/gpuagent/bench/secret"
)

// The limits of a plan.
const (
	maxSize         = 1 << 20
	maxNodes        = 100_000
	maxDepth        = 64
	maxExpandedText = 8 << 20
	maxFileBytes    = 512 << 20

	maxInstances   = 64
	maxScenarios   = 64
	maxRequests    = 1_000_000
	maxRepeats     = 100
	maxConcurrency = 4096
)

// Read reads the plan in a file. Its error has a line for each fault.
func Read(path string) (*Plan, error) {
	text, err := readAtMost(path, maxSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return Parse(path, text)
}

// readAtMost gives one byte more than the limit if the file is larger. Its error leaves the path out.
func readAtMost(path string, limit int64) (content []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		content, err = io.ReadAll(io.LimitReader(file, limit+1))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failed.Err
	}
	return content, err
}

// Parse checks a plan against this process's environment, and reads the files that it names, which lie relative to path.
func Parse(path string, text []byte) (*Plan, error) {
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s: a plan may have %d MiB at most; put long prompts in a file", path, maxSize>>20)
	}
	p := &parser{
		path: path, plan: &Plan{Secrets: secret.InEnvironment(os.Environ())},
		nodesLeft: maxNodes, textLeft: maxExpandedText, fileBytesLeft: maxFileBytes,
	}
	root := p.document(text)
	if root != nil {
		p.readTop(root)
	}
	if err := p.err(); err != nil {
		return nil, err
	}
	if err := p.plan.record(root); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p.plan, nil
}

func (p *parser) readTop(root *yaml.Node) {
	top := p.section(root, root, "the plan", "name", "server", "instances", "gpus_per_instance", "gpus", "scenarios", "requests", "warmup", "repeats", "profile")
	top.require("server", "instances", "scenarios")
	plan := p.plan
	plan.Name = top.text("name")
	plan.Instances = top.number("instances", 1, 1, maxInstances)
	plan.Requests = top.number("requests", 12, 1, maxRequests)
	plan.Warmup = top.number("warmup", 1, 0, maxRequests)
	plan.Repeats = top.number("repeats", 2, 1, maxRepeats)
	plan.GPUs = readGPUs(top)
	if top.has("server") {
		plan.Server = readServer(top)
	}
	if top.has("scenarios") {
		plan.Scenarios = readScenarios(top)
	}
	if top.has("profile") {
		plan.Profile = readProfile(top)
	}
	switch {
	case plan.Instances == 1:
		p.note(top.key("instances"), "with one instance only P1 runs, and nothing is compared")
	case len(plan.Scenarios) > plan.Instances:
		p.note(top.key("scenarios"), "P5 has only the first %d scenarios, one for each instance", plan.Instances)
	}
}

func readProfile(top section) *Profile {
	s := top.inner("profile", "start", "stop", "requests", "timeout")
	s.require("start", "stop")
	server := top.plan.Server
	if server.Command != "" && !server.mentions("{out}") {
		s.fail(s.at, "profiles are collected from {out}, so the server's command or env must tell it to write them there")
	}
	return &Profile{
		Start: s.route("start"), Stop: s.route("stop"),
		Requests: s.number("requests", 1, 1, maxRequests), Timeout: s.duration("timeout", 10*time.Minute),
	}
}

func (s Server) mentions(placeholder string) bool {
	return strings.Contains(s.Command+strings.Join(s.Env, " "), placeholder)
}
