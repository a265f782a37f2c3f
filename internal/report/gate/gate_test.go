package gate_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/report"
	"stallwatch/internal/report/gate"
)

func TestWhatReachesAThreshold(t *testing.T) {
	for failOn, want := range map[string][3]bool{"": {}, "primary": {true}, "secondary": {true, true}} {
		for i, class := range []report.Class{report.Primary, report.Secondary, report.NotSignificant} {
			require.Equal(t, want[i], gate.Reaches(failOn, string(class)), "%s at %q", class, failOn)
		}
	}
}

func TestSlownessGoesBeforeFailuresAndThoseBeforeDoubt(t *testing.T) {
	found := gate.Findings{}
	require.Equal(t, gate.Result{Text: "The gate passed at 5%.", Reasons: []string{}}, found.Decide("5%"))
	found.Unjudged = []string{"doubt"}
	require.EqualValues(t, 4, found.Decide("5%").ExitCode)
	found.FailedRequests = []string{"failed"}
	require.EqualValues(t, 1, found.Decide("5%").ExitCode)
	found.TooSlow = []string{"slow"}
	require.Equal(t, gate.Result{ExitCode: 3, Text: "The gate failed at 5%.", Reasons: []string{"slow", "failed", "doubt"}}, found.Decide("5%"))
}
