// Package gate decides whether a benchmark passes in CI, and holds the exit codes of both programs.
// It imports nothing of ours, so that the agent can use it.
package gate

import (
	"fmt"
	"slices"
)

// ExitCode is a program's exit status. As an error, it ends the program with that status and no message.
type ExitCode int

// The exit codes. Users' scripts depend on their numbers.
const (
	Passed         ExitCode = 0
	FailedRequests ExitCode = 1
	// Unusable is for any other error, such as a wrong flag or a bundle that cannot be read.
	Unusable ExitCode = 2
	TooSlow  ExitCode = 3
	Unjudged ExitCode = 4
)

func (c ExitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// Err is nil for Passed.
func (c ExitCode) Err() error {
	if c == Passed {
		return nil
	}
	return c
}

// The classifications of a comparison that can fail the gate, as a report's JSON spells them.
const (
	Primary   = "cross_instance_primary"
	Secondary = "cross_instance_secondary"
)

// Reaches reports whether a classification fails a value of --fail-on. Nothing fails an empty one.
func Reaches(failOn, classification string) bool {
	return (classification == Primary && failOn != "") || (classification == Secondary && failOn == "secondary")
}

// Findings are the reasons against passing, each a sentence.
type Findings struct {
	TooSlow, FailedRequests, Unjudged []string
	// Doubts decide nothing, but a gate that passes tells of them.
	Doubts []string
}

// Result is a gate's decision.
type Result struct {
	ExitCode ExitCode `json:"exit_code"`
	// Text says whether it passed, and at what threshold.
	Text string `json:"text"`
	// Reasons has every finding, those that decided first.
	Reasons []string `json:"reasons"`
}

// Decide weighs the findings. threshold ends the sentence "The gate passed at".
func (f Findings) Decide(threshold string) Result {
	result := Result{Reasons: append([]string{}, slices.Concat(f.TooSlow, f.FailedRequests, f.Unjudged)...)}
	switch {
	case len(f.TooSlow) > 0:
		result.ExitCode = TooSlow
		result.Text = "The gate failed at " + threshold + "."
	case len(f.FailedRequests) > 0:
		result.ExitCode = FailedRequests
		result.Text = "The gate failed, since requests failed. It was set at " + threshold + "."
	case len(f.Unjudged) > 0:
		result.ExitCode = Unjudged
		result.Text = "The gate did not pass, since it could not be judged. It was set at " + threshold + "."
	case len(f.Doubts) > 0:
		result.Text = "The gate passed at " + threshold + ", with doubts."
		result.Reasons = f.Doubts
	default:
		result.Text = "The gate passed at " + threshold + "."
	}
	return result
}
