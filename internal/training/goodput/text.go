package goodput

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"stallwatch/internal/figure"
)

// Duration is figure.Seconds, in minutes or hours when it is long.
func Duration(s float64) string {
	switch {
	case math.Abs(s) >= 2*3600:
		return figure.Number(s/3600) + " h"
	case math.Abs(s) >= 2*60:
		return figure.Number(s/60) + " min"
	}
	return figure.Seconds(s)
}

// Words are a category's name in a sentence or a table.
func Words(category string) string {
	switch category {
	case Step:
		return "training steps"
	case Checkpoint:
		return "checkpoints"
	case Eval:
		return "evaluation"
	case Idle:
		return "idle time"
	case Restart:
		return "restarts"
	case DataLoading, LostProgress, "training_preparation":
		return strings.ReplaceAll(category, "_", " ")
	}
	return category
}

// Verdict is the run in a sentence or two.
func (s *Summary) Verdict() string {
	switch {
	case s.WallTimeS == 0:
		return "Nothing has been timed."
	case s.StepCount+s.LostSteps == 0:
		return fmt.Sprintf("No step has been timed in %s.", Duration(s.WallTimeS))
	}
	text := fmt.Sprintf("Goodput is %s: %s of %s was training.", figure.Percent(s.Goodput), Duration(s.StepTimeS), Duration(s.WallTimeS))
	if rest := s.Breakdown.Categories()[1:]; len(rest) > 0 && s.Breakdown.Share(rest[0]) >= 0.005 {
		text += fmt.Sprintf(" The largest loss is %s, at %s", Words(rest[0]), figure.Percent(s.Breakdown.Share(rest[0])))
		if rest[0] == Idle && s.idlesAtStart() {
			text += ", mostly in start-up"
		}
		text += "."
	}
	return text
}

// idlesAtStart tells whether most idle time came before the first steps. It goes by two lower bounds of that time.
func (k *Rank) idlesAtStart() bool {
	inSpans := k.WallTimeS - k.Breakdown.Stepping() - k.Breakdown[Idle] - k.Breakdown[Restart]
	return max(k.BeforeSpansS, k.StartupS-inSpans) > k.Breakdown[Idle]/2
}

// Pace is the steps, tokens and MFU on one line.
func (s *Summary) Pace() string {
	parts := []string{figure.Plural(int(s.StepCount), "step")}
	if s.StepCount > 0 {
		parts[0] += " of " + figure.Seconds(s.AvgStepS)
	}
	if s.LostSteps > 0 {
		parts = append(parts, figure.Count(int(s.LostSteps))+" lost")
	}
	if s.Restarts > 0 {
		parts = append(parts, figure.Plural(s.Restarts, "restart"))
	}
	if s.TokensPerS != nil {
		parts = append(parts, figure.Number(*s.TokensPerS)+" tokens/s")
	}
	if s.MFU != nil {
		parts = append(parts, "MFU "+s.MFUText())
	}
	if len(s.Ranks) > 1 {
		parts = append(parts, fmt.Sprintf("rank %d of %d ranks", s.Number, len(s.Ranks)))
	}
	if s.Timing != "" {
		parts = append(parts, s.Timing+" timing")
	}
	return strings.Join(parts, ", ") + "."
}

// MFUPercent keeps a small MFU from reading as none.
func MFUPercent(mfu float64) string {
	if mfu > 0 && mfu < 0.0005 {
		return "under 0.1%"
	}
	return figure.Percent(mfu)
}

// MFUText is the MFU, marked if its peak is assumed.
func (k *Rank) MFUText() string {
	if k.PeakAssumed {
		return figure.Or(k.MFU, MFUPercent) + " (assumed peak)"
	}
	return figure.Or(k.MFU, MFUPercent)
}

// Uncovered names the part of the step that no phase covers.
const Uncovered = "(no phase)"

// BreakdownTable is a header and a row for each category that took time.
func (s *Summary) BreakdownTable() [][]string {
	rows := [][]string{{"Category", "Time", "Share"}}
	for _, name := range s.Breakdown.Categories() {
		rows = append(rows, []string{Words(name), Duration(s.Breakdown[name]), figure.Percent(s.Breakdown.Share(name))})
	}
	return rows
}

// PhaseTable is a header, a row for each phase and one for what they leave uncovered; or nil.
func (s *Summary) PhaseTable() [][]string {
	if s.UncoveredS == nil {
		return nil
	}
	ofSteps := func(seconds float64) string {
		if s.Breakdown.Stepping() == 0 {
			return figure.Absent
		}
		return figure.Percent(seconds / s.Breakdown.Stepping())
	}
	rows := [][]string{{"Phase", "Count", "Total", "Mean", "p95", "Of step time"}}
	for _, p := range s.Phases {
		rows = append(rows, []string{p.Name, figure.Count(int(p.Count)), Duration(p.TotalS), figure.Seconds(p.MeanS), figure.Seconds(p.P95S), ofSteps(p.InStepS)})
	}
	if steps := s.StepCount + s.LostSteps; steps > 0 {
		rows = append(rows, []string{Uncovered, figure.Absent, Duration(*s.UncoveredS), figure.Seconds(*s.UncoveredS / float64(steps)), figure.Absent, ofSteps(*s.UncoveredS)})
	}
	return rows
}

// Text is the summary for a terminal.
func (s *Summary) Text() string {
	var b strings.Builder
	fmt.Fprintln(&b, figure.Printable(s.Verdict()))
	if s.WallTimeS > 0 {
		fmt.Fprintln(&b, figure.Printable(s.Pace()))
		writeTable(&b, s.BreakdownTable())
		writeTable(&b, s.PhaseTable())
	}
	if len(s.Findings) > 0 {
		b.WriteString("\n")
	}
	for _, f := range s.Findings {
		fmt.Fprintln(&b, "-", figure.Printable(f.Text))
	}
	if s.Approximate {
		b.WriteString("\nA restart or a late record reached back past the detail kept in memory, so these figures are approximate.\n")
	}
	return b.String()
}

func writeTable(b *strings.Builder, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	b.WriteString("\n")
	columns := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, "\t", figure.Printable(cell))
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a strings.Builder cannot fail
}
