package stagelog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"sync"

	"stallwatch/internal/bundle/logtime"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/bundle/stageline"
	"stallwatch/internal/facts/warning"
)

const (
	// maxLine is how much of a line is looked at in one piece.
	maxLine = 256 << 10
	// maxStages bounds a log whose stage names hold request ids.
	maxStages = 500

	faultTooMany     = "skipped: the log names more than 500 different stages"
	faultImplausible = "skipped: the stage's time is too large to be a duration"
)

// Log is one log's stage timings, and its bad lines.
type Log struct {
	parsed.StageLog
	Faults warning.Faults
}

// Line is a record with its source. Raw is valid only during the call that receives it.
type Line struct {
	Stage          string
	Value, Seconds float64 // Value is in the line's own unit
	Raw            []byte
}

// lineReaders are reused, since a bundle may have thousands of small text files.
var lineReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, maxLine) }}

// Parse streams a UTF-8 log, and passes each stage line to onLine if that is set.
// With an error it still returns the records before it.
func Parse(r io.Reader, onLine func(Line)) (Log, error) {
	p := parser{onLine: onLine, indexOf: map[string]int32{}, line: 1}
	lines := lineReaders.Get().(*bufio.Reader)
	lines.Reset(r)
	defer func() {
		lines.Reset(nil)
		lineReaders.Put(lines)
	}()
	for {
		line, err := lines.ReadSlice('\n')
		p.followStartUp(line)
		stageline.Scan(line, p.add)
		switch {
		case err == nil:
			p.line++
		case errors.Is(err, io.EOF):
			p.releaseHeld()
			return p.Log, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			p.releaseHeld()
			return p.Log, err
		}
	}
}

type parser struct {
	Log
	onLine  func(Line)
	indexOf map[string]int32 // a stage's place in Stages
	line    int
	startUp *startUp // nil unless the server is starting
}

// record is a stage line that has been read, but not yet kept.
type record struct {
	Line
	number int
	stamp  logtime.Stamp
	rank   int32
}

func (p *parser) add(t stageline.Timing, text []byte) {
	// Most names need no tidying, so they are first looked up as they stand.
	var name string
	if stage, known := p.indexOf[string(t.RawName)]; known {
		name = p.Stages[stage]
	} else {
		name = t.Name()
	}
	if name == "" {
		return
	}
	if !t.IsPlausible() {
		p.Faults.Add(p.line, faultImplausible)
		return
	}
	r := record{Line: Line{Stage: name, Value: t.Value, Seconds: t.Seconds, Raw: text}, number: p.line, stamp: logtime.Find(text), rank: rankOf(text)}
	if p.startUp != nil {
		p.startUp.hold(r)
	} else {
		p.keep(r)
	}
}

func (p *parser) keep(r record) {
	stage, ok := p.findOrAddStage(r.Stage)
	if !ok {
		p.Faults.Add(r.number, faultTooMany)
		return
	}
	p.Records = append(p.Records, parsed.StageRecord{Stamp: r.stamp, Seconds: r.Seconds, Stage: stage, Rank: r.rank})
	if p.onLine != nil {
		p.onLine(r.Line)
	}
}

// findOrAddStage fails if the stage is new and there is no room for it.
func (p *parser) findOrAddStage(name string) (index int32, ok bool) {
	if index, known := p.indexOf[name]; known {
		return index, true
	}
	if len(p.Stages) == maxStages {
		return 0, false
	}
	index = int32(len(p.Stages))
	p.indexOf[name] = index
	p.Stages = append(p.Stages, name)
	return index, true
}

var rankPattern = regexp.MustCompile(`(?:[Rr]ank[ =]?|[_ ]TP)(\d{1,5})\b`)

// rankOf returns the rank that a line names, or -1.
func rankOf(line []byte) int32 {
	// Searching for the words is much faster than the pattern.
	if !bytes.Contains(line, []byte("ank")) && !bytes.Contains(line, []byte("TP")) {
		return -1
	}
	m := rankPattern.FindSubmatch(line)
	if m == nil {
		return -1
	}
	n, _ := strconv.ParseInt(string(m[1]), 10, 32) // at most five digits
	return int32(n)
}
