// Package gate decides whether a benchmark passes in CI, and holds the exit codes of both programs.
// It imports nothing of ours, so that the agent can judge a report that it has only as JSON.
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
)

func (c ExitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// The classifications of a comparison that can fail the gate, as a report's JSON spells them.
const (
	Primary   = "cross_instance_primary"
	Secondary = "cross_instance_secondary"
)

// failing lists the classifications that fail each value of --fail-on.
var failing = map[string][]string{
	"primary":   {Primary},
	"secondary": {Primary, Secondary},
}

// Check returns TooSlow if a comparison reaches the class that --fail-on names,
// else FailedRequests if any request failed, else nil. With an empty failOn nothing is too slow.
func Check(failOn string, classifications []string, failedRequests int) error {
	for _, classification := range classifications {
		if slices.Contains(failing[failOn], classification) {
			return TooSlow
		}
	}
	if failedRequests > 0 {
		return FailedRequests
	}
	return nil
}
