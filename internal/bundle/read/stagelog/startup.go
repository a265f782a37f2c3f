package stagelog

import (
	"bytes"
	"regexp"
)

// A server warms up with a request of its own, whose stages it logs like any other's. They include compiling and loading.
var (
	// vLLM-Omni's, and SGLang's.
	startUpBegins = [][]byte{[]byte("dummy run to warm up"), []byte("Processing warmup req...")}
	startUpEnds   = regexp.MustCompile(`Omni\w* initialized (?:in|with)|reported ready|All stages initialized|Dummy run failed|` +
		`Application startup complete|Starting vLLM API server|Uvicorn running|Warmup req .*process(?:ed|ing failed)`)
	// A line of the access log shows that the server is past its start, although it did not say when.
	servedRequest = []byte(`"POST /v1/`)
	// wholeRequest is the stage that vLLM-Omni logs last, around all the others.
	wholeRequest = regexp.MustCompile(`^\w+\.forward$`)
)

const (
	// maxStartUpLines is more than any start-up run logs.
	maxStartUpLines = 20_000

	faultEndless = "a server's start-up run begins here, but the log does not show its end, so its stages count like a request's"
)

// startUp holds back the stage lines that follow the beginning of a start-up run, until the log shows where that ended.
type startUp struct {
	line int // where it began
	held []heldLine
	// The lines from runFrom on are of a run whose last stage has not been seen. It is -1 if there is none.
	runFrom int
}

type heldLine struct {
	record
	// isStartUp says that it lies between the beginning and the first stage that covers a whole request.
	isStartUp bool
}

func (s *startUp) hold(r record) {
	// Only the end of a line is extracted, and the caller reuses its buffer.
	r.Raw = bytes.Clone(r.Raw[max(0, len(r.Raw)-maxExtractedLine):])
	s.held = append(s.held, heldLine{record: r})
	if s.runFrom < 0 || !wholeRequest.MatchString(r.Stage) {
		return
	}
	for i := s.runFrom; i < len(s.held); i++ {
		s.held[i].isStartUp = true
	}
	s.runFrom = -1
}

// followStartUp looks at a line for the beginning or the end of a start-up run.
func (p *parser) followStartUp(line []byte) {
	for _, mark := range startUpBegins {
		if !bytes.Contains(line, mark) {
			continue
		}
		if p.startUp == nil {
			p.startUp = &startUp{line: p.line, runFrom: -1}
		}
		if p.startUp.runFrom < 0 {
			p.startUp.runFrom = len(p.startUp.held)
		}
		return
	}
	switch {
	case p.startUp == nil:
	case startUpEnds.Match(line):
		p.startUp = nil
	case bytes.Contains(line, servedRequest) || p.line > p.startUp.line+maxStartUpLines || len(p.startUp.held) > maxStartUpLines:
		p.releaseHeld()
	}
}

// releaseHeld ends a start-up whose end the log does not show. Only the stages of its first request are left out.
func (p *parser) releaseHeld() {
	s := p.startUp
	if s == nil {
		return
	}
	p.startUp = nil
	if s.runFrom >= 0 && s.runFrom < len(s.held) {
		p.Faults.Add(s.line, faultEndless)
	}
	for _, line := range s.held {
		if !line.isStartUp {
			p.keep(line.record)
		}
	}
}
