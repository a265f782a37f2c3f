// Package plan reads and checks the YAML file that describes an experiment.
package plan

import (
	"net/http"
	"strings"
	"time"

	"stallwatch/gpuagent/bench/secret"
)

// Plan is a checked plan, with its defaults filled in.
type Plan struct {
	Name      string
	Server    Server
	Instances int
	// GPUs has each instance's CUDA_VISIBLE_DEVICES. It is empty if the plan leaves that variable alone.
	GPUs      []string
	Scenarios []*Scenario
	// Requests is how many are measured on each active instance in each step, at least.
	Requests int
	Warmup   int
	Repeats  int
	// Profile is nil if none are taken.
	Profile *Profile

	// Text is the plan as YAML, with its secrets blanked and no comments.
	Text string
	// Fingerprint is equal for plans whose measurements may share a bundle.
	Fingerprint string
	Secrets     *secret.Set
	// Notes are about what is allowed, but may be a mistake.
	Notes []string
}

// Server says how to run one instance.
type Server struct {
	Command string
	// Version is a command that prints the server's version, or empty.
	Version string
	// Env has entries of the form NAME=value.
	Env []string
	// Port is that of instance 0, which the others follow. With 0, free ports are chosen.
	Port int
	// Ready is a path that answers a GET with a success once the server takes requests.
	Ready                     string
	Headers                   http.Header
	ReadyTimeout, StopTimeout time.Duration
}

// Scenario is one kind of work: another tool's command, or else a request to Path.
type Scenario struct {
	Name    string
	Command string

	Path    string
	Headers http.Header
	// JSON is the body, unless that is multipart.
	JSON      []byte
	Multipart []Part
	Prompts   []string
	// Model is the one that the body names, if any.
	Model string
	// Job is nil if the reply is the result.
	Job *Job

	// Concurrency is how many requests each instance has at a time.
	Concurrency int
	Timeout     time.Duration
}

// IsTool reports whether another program makes the requests.
func (s *Scenario) IsTool() bool { return s.Command != "" }

// Part is a field of a multipart body. It is a file if it has a file's name.
type Part struct {
	Name, FileName string
	Content        []byte
}

// Job says how to follow work that goes on after the reply. Its paths hold {id}.
type Job struct {
	Poll string
	// Content is fetched once the job is complete, unless it is empty.
	Content string
	Every   time.Duration
}

// Profile names the server's routes that start and stop its profiler.
type Profile struct {
	Start, Stop string
	Requests    int
	// Timeout bounds each route's answer, and the wait for the files.
	Timeout time.Duration
}

// AllGPUs lists the GPUs of every instance, with commas.
func (p *Plan) AllGPUs() string { return strings.Join(p.GPUs, ",") }
