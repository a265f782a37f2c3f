package results

import "stallwatch/internal/jsonscan"

// census counts what the start of a file holds.
type census struct {
	lines int // that are not blank; an object counts as one
	rows  int

	// These count some of the rows.
	withLatency      int
	withOtherFields  int // of a request, such as its start
	withScenarioOrID int
	succeeded        int
}

func takeCensus(head []byte) census {
	var found census
	for at := jsonscan.Space(head, 0); at < len(head); at = jsonscan.Space(head, at) {
		if n := separatorLength(head[at:]); n > 0 {
			at += n
			continue
		}
		found.lines++
		var current row
		end := jsonscan.Bad
		if head[at] == '{' {
			layout := jsonscan.Layout{Field: current.field}
			end = layout.Object(head, at)
		}
		if current.isRequest() {
			found.add(&current)
		}
		switch end {
		case jsonscan.Short:
			return found
		case jsonscan.Bad:
			end, _ = jsonscan.Resume(head, at)
		}
		at = end
	}
	return found
}

func (c *census) add(r *row) {
	c.rows++
	if r.latency != nil {
		c.withLatency++
	}
	if r.success != nil || r.start != nil || r.deployment != nil || r.inference != nil {
		c.withOtherFields++
	}
	if r.scenario != nil || r.id != nil {
		c.withScenarioOrID++
	}
	if succeeded, _ := parseBool(r.success); succeeded {
		c.succeeded++
	}
}
