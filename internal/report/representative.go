package report

import (
	"fmt"
	"slices"

	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
)

const (
	// dominantShare is how much of its span makes one gap or one call dominate a trace.
	dominantShare = 1.0 / 3
	// emptyWorthSaying is the share of a span in steps without GPU work that is worth a note.
	emptyWorthSaying = 0.05
)

// unrepresentative says why the traces may not show steady work, or is "".
func (p *profile) unrepresentative() string {
	emptySteps, areMost := p.emptySteps()
	if !areMost {
		emptySteps = ""
	}
	return sentences(p.dominantGap(), p.dominantCall(), emptySteps, p.outdated())
}

func unrepresentativeCaveats(text string) []Caveat {
	if text == "" {
		return []Caveat{}
	}
	return []Caveat{{Kind: kindUnrepresentative, Text: text}}
}

func (rules caveatRules) unrepresentative(g *Group) string {
	if !rules.Traced() {
		return ""
	}
	return g.profile.unrepresentative()
}

func (p *profile) dominantGap() string {
	gap, share, path := p.largestGap()
	if share < dominantShare {
		return ""
	}
	return fmt.Sprintf("One gap (%s) is %s of %s, so its shares say little about steady work.", gap.describe(), figure.Percent(share), path)
}

// dominantCallOf returns nil unless one activity dominates the device.
func dominantCallOf(d *gpu.Device) *gpu.Outlier {
	if d.Outlier == nil || float64(d.Outlier.Length) < dominantShare*float64(d.Span) {
		return nil
	}
	return d.Outlier
}

func (p *profile) dominantCall() string {
	for t, d := range p.eachDevice {
		call := dominantCallOf(d)
		if call == nil {
			continue
		}
		text := fmt.Sprintf("One call of %s (%s) is %s of %s, so its shares say little about steady work.",
			clip(gpu.Title(call.Name)), figure.Seconds(float64(call.Length)/1e9), figure.Percent(float64(call.Length)/float64(d.Span)), t.Path)
		if call.Kind == gpu.Communication && float64(call.Start) < worthNaming*float64(d.Span) {
			text += " It is at the start, where a rank waits for the others to start their profilers."
		}
		return text
	}
	return ""
}

// steadyShares are the shares without any collective that dominates a device, since that is one wait for a peer and no cost of the work.
func (p *profile) steadyShares() [4]float64 {
	var parts [4]float64
	for _, d := range p.eachDevice {
		own := [4]int64{d.Compute, d.ExposedComm, d.ExposedMemory, d.Idle}
		if call := dominantCallOf(d); call != nil && call.Kind == gpu.Communication {
			own[gpu.Communication] = max(0, d.ExposedComm-call.Length)
		}
		for i, part := range own {
			parts[i] += micros(part)
		}
	}
	return sharesOf(parts)
}

// hasDominantCollective reports whether steadyShares leave anything out.
func (p *profile) hasDominantCollective() bool {
	for _, d := range p.eachDevice {
		if call := dominantCallOf(d); call != nil && call.Kind == gpu.Communication {
			return true
		}
	}
	return false
}

// emptySteps describes a device with steps that launched no GPU work: one where they are most of the trace, if there is any.
func (p *profile) emptySteps() (text string, areMost bool) {
	for t, d := range p.eachDevice {
		empty := d.StepCount - d.WorkingSteps
		share := float64(d.EmptyStepTime) / float64(max(1, d.Span))
		areMost = empty > d.WorkingSteps || share >= dominantShare
		if areMost || (text == "" && share >= emptyWorthSaying) {
			text = fmt.Sprintf("In %s, %s of %s launched no GPU work, as when a server has no request. They are %s of its span, and count as idle.",
				t.Path, figure.Count(empty), figure.Plural(d.StepCount, "step"), figure.Percent(share))
		}
		if areMost {
			break
		}
	}
	return text, areMost
}

// someEmptySteps is a note about those that are too few for a caveat.
func (p *profile) someEmptySteps() string {
	if text, areMost := p.emptySteps(); !areMost {
		return text
	}
	return ""
}

func (p *profile) outdated() string {
	at := slices.IndexFunc(p.traces, func(t *Trace) bool { return t.facts.Outdated })
	if at < 0 {
		return ""
	}
	return p.traces[at].Path + " is older than the Nsight report of its name, and may be of an earlier recording."
}
