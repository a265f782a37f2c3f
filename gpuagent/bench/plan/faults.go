package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"stallwatch/internal/figure"
)

// parser gathers a plan's faults, so that all of them are named at once.
type parser struct {
	path   string
	faults []fault
	plan   *Plan
	// nodesLeft and textLeft bound the plan with its aliases written out.
	nodesLeft, textLeft int
	// fileBytesLeft bounds the files that it names, which are kept in memory.
	fileBytesLeft int64
}

type fault struct {
	line int
	text string
}

func (p *parser) fail(at *yaml.Node, format string, args ...any) {
	found := fault{at.Line, fmt.Sprintf(format, args...)}
	const mostKept = 1000
	if len(p.faults) < mostKept && !slices.Contains(p.faults, found) { // an alias repeats its anchor's faults
		p.faults = append(p.faults, found)
	}
}

func (p *parser) note(at *yaml.Node, format string, args ...any) {
	p.plan.Notes = append(p.plan.Notes, fmt.Sprintf("%s:%d: ", p.path, at.Line)+fmt.Sprintf(format, args...))
}

// err has a line for each fault, in the plan's order.
func (p *parser) err() error {
	const mostShown = 20
	if len(p.faults) == 0 {
		return nil
	}
	slices.SortStableFunc(p.faults, func(a, b fault) int { return a.line - b.line })
	var lines []string
	for _, f := range p.faults[:min(len(p.faults), mostShown)] {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", p.path, f.line, figure.Printable(f.text)))
	}
	if len(p.faults) > mostShown {
		lines = append(lines, "and more")
	}
	return errors.New(strings.Join(lines, "\n"))
}
