// Package stagelog reads stage timings from the logs of inference servers.
package stagelog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"

	"stallwatch/internal/bundle/logtime"
	"stallwatch/internal/facts/warning"
)

const (
	// maxLine is how much of a line is looked at in one piece.
	maxLine = 256 << 10
	// maxStages bounds a log whose stage names hold request ids.
	maxStages = 500
	// maxSeconds is over a hundred days: more is a timestamp.
	maxSeconds = 1e7

	faultTooMany     = "skipped: the log names more than 500 different stages"
	faultImplausible = "skipped: the stage's time is too large to be a duration"
)

// Record is one report of a stage.
type Record struct {
	Stamp   logtime.Stamp
	Seconds float64
	Stage   int32 // an index into Log.Stages
	Rank    int32 // -1 if the line names none
}

// Log is what one log holds.
type Log struct {
	Stages  []string // in order of first appearance
	Records []Record
	Faults  warning.Faults
}

// Line is a record with its source. Raw is valid only during the call that receives it.
type Line struct {
	Stage          string
	Value, Seconds float64 // Value is in the line's own unit
	Raw            []byte
}

var (
	colour       = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
	noBreakSpace = []byte("\u00a0")
	rank         = regexp.MustCompile(`(?:[Rr]ank[ =]?|[_ ]TP)(\d{1,5})\b`)
)

// Read streams a UTF-8 log, and passes each stage line to seen if that is set.
// With an error it still returns the records before it.
func Read(r io.Reader, seen func(Line)) (Log, error) {
	l := reader{seen: seen, indices: map[string]int32{}}
	lines := bufio.NewReaderSize(r, maxLine)
	for number := 1; ; {
		line, err := lines.ReadSlice('\n')
		// A progress bar redraws itself with carriage returns.
		for piece := range bytes.SplitSeq(bytes.TrimRight(line, "\r\n"), []byte{'\r'}) {
			l.read(piece, number)
		}
		switch {
		case err == nil:
			number++
		case errors.Is(err, io.EOF):
			return l.Log, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return l.Log, err
		}
	}
}

type reader struct {
	Log
	seen    func(Line)
	indices map[string]int32 // by name
}

func (l *reader) read(line []byte, number int) {
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colour.ReplaceAll(line, nil)
	}
	if bytes.Contains(line, noBreakSpace) {
		line = bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
	}
	for _, t := range timings(line) {
		stage, ok := l.stage(t.name)
		switch {
		case !ok:
			l.Faults.Add(number, faultTooMany)
		case stage < 0:
		case t.seconds > maxSeconds:
			l.Faults.Add(number, faultImplausible)
		default:
			l.Records = append(l.Records, Record{logtime.Find(line), t.seconds, stage, rankOf(line)})
			if l.seen != nil {
				l.seen(Line{l.Stages[stage], t.value, t.seconds, line})
			}
		}
	}
}

func (l *reader) stage(raw []byte) (index int32, ok bool) {
	if index, ok = l.indices[string(raw)]; ok {
		return index, true
	}
	name := stageName(raw)
	if name == "" {
		return -1, true
	}
	if index, ok = l.indices[name]; !ok {
		if len(l.Stages) == maxStages {
			return 0, false
		}
		index = int32(len(l.Stages))
		l.indices[name], l.Stages = index, append(l.Stages, name)
	}
	return index, true
}

func rankOf(line []byte) int32 {
	if !bytes.Contains(line, []byte("ank")) && !bytes.Contains(line, []byte("TP")) {
		return -1
	}
	m := rank.FindSubmatch(line)
	if m == nil {
		return -1
	}
	n, _ := strconv.ParseInt(string(m[1]), 10, 32) // at most five digits
	return int32(n)
}
