package span

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"

	"stallwatch/internal/jsonscan"
)

const (
	maxTime = 1 << 62 // the year 2116; it leaves room to add two times
	maxWork = 1e30    // tokens or FLOPs in one record
	// maxShared bounds the names that a Parser remembers.
	maxShared = 4096
)

// Lines yields the lines of body that are not blank, trimmed, with their numbers from 1.
func Lines(body []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		number := 0
		for line := range bytes.Lines(bytes.TrimPrefix(body, []byte("\uFEFF"))) {
			number++
			line = bytes.TrimSpace(line)
			if len(line) > 0 && !yield(number, line) {
				return
			}
		}
	}
}

// Parser reads records, and shares the names that repeat. The zero value is ready.
type Parser struct {
	texts map[string]string
	err   error
}

// members are a line's fields as raw JSON. One that is absent or null is nil.
type members struct {
	source, seq, kind, name, rank, step, start, end, value, attrs []byte
	failed, background, counted, recorded                         []byte
}

func (m *members) set(key, value []byte) {
	if string(value) == "null" {
		return
	}
	switch string(key) {
	case "source":
		m.source = value
	case "seq":
		m.seq = value
	case "kind":
		m.kind = value
	case "name":
		m.name = value
	case "rank":
		m.rank = value
	case "step":
		m.step = value
	case "start_ns":
		m.start = value
	case "end_ns":
		m.end = value
	case "value":
		m.value = value
	case "attrs":
		m.attrs = value
	case "failed":
		m.failed = value
	case "background":
		m.background = value
	case "counted":
		m.counted = value
	case "recorded":
		m.recorded = value
	}
}

// Parse reads and checks one line. The record keeps no part of it. Unknown fields are ignored.
func (p *Parser) Parse(line []byte) (Record, error) {
	if len(line) > MaxLine {
		return Record{}, fmt.Errorf("the line is over %d bytes", MaxLine)
	}
	var m members
	line = bytes.TrimSpace(line)
	end := -1
	if len(line) > 0 && line[0] == '{' {
		end = jsonscan.Object(line, 0, m.set)
	}
	if end != len(line) {
		return Record{}, errors.New("the line is not one JSON object")
	}
	p.err = nil
	r := Record{
		Source: p.text("source", m.source), Seq: p.integer("seq", m.seq, 0, maxTime),
		Kind: Kind(p.text("kind", m.kind)), Name: p.text("name", m.name),
		Start: p.integer("start_ns", m.start, 0, maxTime), Attrs: p.object("attrs", m.attrs),
		Failed: p.flag("failed", m.failed), Background: p.flag("background", m.background),
		Counted: p.flag("counted", m.counted), Recorded: p.flag("recorded", m.recorded),
	}
	if m.rank != nil {
		r.Rank = int(p.integer("rank", m.rank, 0, MaxRank))
	}
	if m.step != nil {
		r.HasStep = true
		r.Step = p.integer("step", m.step, -MaxStep, MaxStep)
	}
	r.End = r.Start
	switch r.Kind {
	case Span, Phase:
		r.End = p.integer("end_ns", m.end, 0, maxTime)
		if r.End < r.Start {
			p.fail("end_ns", "is before start_ns")
		}
	case Metric:
		r.Value = p.number("value", m.value)
		isWork := r.Name == "tokens" || r.Name == "flops"
		if isWork && (r.Value < 0 || r.Value > maxWork) {
			p.fail(r.Name, "must be from 0 to 1e30")
		}
	case Event:
	default:
		p.fail("kind", "must be span, phase, event or metric")
	}
	return r, p.err
}

// fail keeps the line's first problem.
func (p *Parser) fail(field, problem string) {
	if p.err == nil {
		p.err = errors.New(field + " " + problem)
	}
}

func (p *Parser) text(field string, raw []byte) string {
	if known, ok := p.texts[string(raw)]; ok {
		return known
	}
	text := jsonscan.Text(raw)
	switch {
	case text == "":
		p.fail(field, "is missing")
	case raw[0] != '"' || !json.Valid(raw):
		p.fail(field, "must be a string")
	case len(text) > MaxName:
		p.fail(field, fmt.Sprintf("is over %d bytes", MaxName))
	default:
		if p.texts == nil || len(p.texts) >= maxShared {
			p.texts = map[string]string{}
		}
		p.texts[string(raw)] = text
	}
	return text
}

func (p *Parser) integer(field string, raw []byte, least, most int64) int64 {
	n, ok := digits(raw)
	if !ok { // such as -1, 12.0 or 1.79e18
		x := p.number(field, raw)
		n = int64(x)
		ok = x == math.Trunc(x) && math.Abs(x) <= maxTime
	}
	if !ok || n < least || n > most {
		p.fail(field, fmt.Sprintf("must be a whole number from %d to %d", least, most))
	}
	return n
}

// digits reads a plain whole number exactly. A float64 would round a time in nanoseconds to 256 of them.
func digits(raw []byte) (int64, bool) {
	var n uint64
	for _, c := range raw {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return int64(n), len(raw) > 0 && len(raw) <= 19 && n <= math.MaxInt64
}

func (p *Parser) number(field string, raw []byte) float64 {
	x, err := strconv.ParseFloat(string(raw), 64)
	switch {
	case raw == nil:
		p.fail(field, "is missing")
	case err != nil || math.IsNaN(x) || math.IsInf(x, 0):
		p.fail(field, "must be a finite number")
	}
	return x
}

func (p *Parser) flag(field string, raw []byte) bool {
	switch string(raw) {
	case "true", "1":
		return true
	case "", "false", "0":
	default:
		p.fail(field, "must be true or false")
	}
	return false
}

func (p *Parser) object(field string, raw []byte) json.RawMessage {
	if raw == nil {
		return nil
	}
	if raw[0] != '{' || !json.Valid(raw) {
		p.fail(field, "must be a JSON object, with no NaN or Infinity")
	}
	return bytes.ToValidUTF8(raw, []byte("\uFFFD")) // a copy
}
