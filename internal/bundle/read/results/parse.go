package results

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/jsonscan"
)

const (
	faultNotObject = "skipped: the line is not a JSON object"
	faultDamaged   = "skipped: the JSON is damaged or cut short, so the rest of the line was not read"
)

// typicalRow is a length that few rows are under.
const typicalRow = 64

var (
	newline = []byte{'\n'}
	idSeed  = maphash.MakeSeed()
)

// parser turns one stretch of a file into requests. Between objects, brackets
// and commas are only separators, so JSON Lines, arrays and concatenated
// objects all take the same path.
type parser struct {
	*Rows
	data []byte
	// Lines are counted only when a fault needs one: line is that of data[counted].
	line, counted int

	byRawLabels map[string]*parsed.Series
	key         []byte // reused for each look-up in byRawLabels
	// Most rows have the labels of the one before.
	last       *parsed.Series
	lastLabels rawLabels
}

func newParser(data []byte, firstLine int) *parser {
	return &parser{Rows: &Rows{}, data: data, line: firstLine, byRawLabels: map[string]*parsed.Series{}}
}

// parse reads data and returns how much it used. Unless data is whole, it
// stops before an object or a bad line that may go on.
func (p *parser) parse(whole bool) int {
	var current row
	layout := jsonscan.Layout{Field: current.field}
	at := 0
	for {
		at = jsonscan.Space(p.data, at)
		if at == len(p.data) {
			return at
		}
		if n := separatorLength(p.data[at:]); n > 0 {
			at += n
			continue
		}
		end, fault := jsonscan.Bad, faultNotObject
		if p.data[at] == '{' {
			current = row{}
			fault = faultDamaged
			end = layout.Object(p.data, at)
		}
		if end >= 0 {
			p.add(&current, at, end)
			at = end
			continue
		}
		next, found := jsonscan.Resume(p.data, at)
		if !whole && (end == jsonscan.Short || !found) {
			return at
		}
		if fault == faultDamaged && jsonscan.TooDeep(p.data[at:next]) {
			fault = fmt.Sprintf("skipped: the JSON nests deeper than the limit of %d (--max-nesting)", jsonscan.MaxDepth())
		}
		p.addFault(at, fault)
		at = next
	}
}

// separatorLength returns the length of what may stand between rows at the start of b.
func separatorLength(b []byte) int {
	switch b[0] {
	case ',', ']':
		return 1
	case '[':
		if next := jsonscan.Space(b, 1); next == len(b) || b[next] == '{' {
			return 1
		}
	case 0xEF:
		// Concatenated files bring their byte order marks along.
		if bytes.HasPrefix(b, []byte("\uFEFF")) {
			return len("\uFEFF")
		}
	}
	return 0
}

func (p *parser) addFault(at int, message string) {
	p.line += bytes.Count(p.data[p.counted:at], newline)
	p.counted = at
	p.Faults.Add(p.line, message)
}

func (p *parser) add(r *row, at, end int) {
	request := parsed.Request{Latency: parseSeconds(r.latency), Inference: parseSeconds(r.inference)}
	outcome, fault := r.outcome(request.Latency)
	if fault != "" {
		p.addFault(at, fault)
		return
	}
	request.Start, request.End, fault = r.interval(request.Latency)
	if fault != "" {
		p.addFault(at, fault)
	}
	if outcome == parsed.Succeeded && math.IsNaN(request.Inference) && !isBlank(r.inference) && string(r.inference) != "NaN" {
		p.addFault(at, faultInference)
	}
	series := p.series(r)
	if len(p.Series) == 1 && outcome == parsed.Succeeded && series.Requests[outcome] == nil {
		// The rows to come are likely this series' too, and as long as this one, so room is made for them at once.
		expected := (len(p.data) - at) / max(end-at, typicalRow)
		series.Requests[outcome] = make([]parsed.Request, 0, 1+expected+expected/16)
	}
	series.Requests[outcome] = append(series.Requests[outcome], request)
	if r.id != nil {
		series.IDHash += maphash.Bytes(idSeed, jsonscan.Bare(r.id))
	}
}

// series finds a row's series by its raw labels, so that they are decoded once.
func (p *parser) series(r *row) *parsed.Series {
	if p.last != nil && p.lastLabels.equal(&r.rawLabels) {
		return p.last
	}
	p.key = append(append(p.key[:0], r.deployment...), '\n')
	p.key = append(append(p.key, r.scenario...), '\n')
	p.key = append(append(p.key, r.instance...), '\n')
	p.key = append(p.key, r.repeat...)
	series := p.byRawLabels[string(p.key)]
	if series == nil {
		series = &parsed.Series{Labels: r.decodeLabels()}
		p.byRawLabels[string(p.key)] = series
		p.Series = append(p.Series, series)
	}
	p.last = series
	p.lastLabels = r.rawLabels
	return series
}
