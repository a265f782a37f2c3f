package vigil

import (
	"io"
	"log"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/gpuagent/record"
	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

const second = int64(time.Second)

// scene plays a job of two ranks on a clock of its own.
type scene struct {
	*Vigil
	now, lastStepEnd int64
	reports          []*trouble.Pause
}

func newScene(t *testing.T) *scene {
	s := &scene{now: 1000 * second}
	s.Vigil = &Vigil{judge: newJudge(), Config: Config{Source: record.NewSource(), Log: log.New(io.Discard, "", 0)}}
	s.LastStepEnd = func() int64 { return s.lastStepEnd }
	s.Emit = func(line []byte, _ bool) {
		r, err := new(span.Parser).Parse(line)
		require.NoError(t, err)
		report, err := trouble.ParseReport(r.Attrs, r.Start)
		require.NoError(t, err)
		if report.Pause != nil {
			s.reports = append(s.reports, report.Pause)
		}
	}
	for rank := range 2 {
		p := newProcess(io.Discard, 0, s.now)
		p.take(beat{PID: 10 + rank, Rank: rank, IsTrainer: true, Doing: stepping, ProgressNS: s.now, NowNS: s.now}, s.now)
		s.processes = append(s.processes, p)
	}
	return s
}

// spend has rank 0 make no progress in something for so long, while rank 1 waits. It returns after how long that was a stall, or 0.
func (s *scene) spend(doing string, seconds int64) (stalledAfter int64) {
	s.processes[0].Doing = doing
	s.tick(s.now)
	for passed := range seconds {
		s.now += second
		for _, p := range s.processes {
			p.NowNS = s.now
		}
		s.tick(s.now)
		if s.judge.stall != nil && stalledAfter == 0 {
			stalledAfter = passed + 1
		}
	}
	for _, p := range s.processes {
		p.Pauses = []pause{{p.ProgressNS, s.now, p.Doing}}
		p.DoneBefore = append(p.DoneBefore, p.Doing)
		p.ProgressNS = s.now
		p.Doing = stepping
		p.Steps++
	}
	s.tick(s.now)
	return stalledAfter
}

func (s *scene) steps(count int, seconds int64) (stalls int) {
	for range count {
		if s.spend(stepping, seconds) > 0 {
			stalls++
		}
	}
	return stalls
}

func TestEachActivityHasItsOwnLimit(t *testing.T) {
	s := newScene(t)
	require.Zero(t, s.spend(stepping, 500), "start-up")
	require.Zero(t, s.steps(20, 1))
	require.Zero(t, s.spend("checkpoint", 100), "the first")
	require.Zero(t, s.spend("checkpoint", 150))
	require.Zero(t, s.spend("compilation", 2))
	require.Zero(t, s.spend("compilation", 300), "one says nothing about the next")
	require.Empty(t, s.reports)

	began := s.now
	require.EqualValues(t, 20, s.spend(stepping, 30), "neither start-up nor waiting for a checkpoint has raised the limit")
	last := s.reports[len(s.reports)-1]
	require.Equal(t, trouble.Pause{Number: 1, FromNS: began, Ended: true}, *last)
	require.EqualValues(t, 600, s.spend("checkpoint", 700))
	require.EqualValues(t, 600, s.spend("upload", 700))
}

func TestLongStepsAreUsualFromTheFirst(t *testing.T) {
	s := newScene(t)
	require.Zero(t, s.steps(30, 45))
	require.EqualValues(t, 180, s.spend(stepping, 200))
}

func TestAPauseThatKeepsComingBackIsLearnt(t *testing.T) {
	s := newScene(t)
	s.steps(20, 1)
	require.Equal(t, 2, s.steps(5, 30))
}

func TestTimeInWhichTheAgentWasFrozenIsNoStall(t *testing.T) {
	s := newScene(t)
	s.steps(20, 1)
	s.now += 3600 * second
	require.Zero(t, s.spend(stepping, 5))
}

func TestAStallBeginsAfterTheStepsThatFollowedTheLastBeat(t *testing.T) {
	for name, c := range map[string]struct{ stepEnd, from int64 }{
		"before the beat":        {-second, 0},
		"before the next is due": {second / 2, second / 2},
		"on a clock that is off": {3600 * second, 0},
	} {
		s := newScene(t)
		s.steps(20, 1)
		lastBeat := s.now
		s.lastStepEnd = lastBeat + c.stepEnd
		for range 21 {
			s.now += second
			s.tick(s.now)
		}
		require.Len(t, s.reports, 1, name)
		require.Equal(t, c.from, s.reports[0].FromNS-lastBeat, name)
	}
}

func TestFirstDeath(t *testing.T) {
	follower := &exception{Text: "RuntimeError: Connection closed by peer", FollowsPeer: true}
	for name, c := range map[string]struct {
		end   func(p *process)
		cause trouble.Cause
		text  string
	}{
		"exception": {func(p *process) { p.Error = &exception{Text: "ValueError: bad", Where: "f (a.py:1)"} }, trouble.ByException, "raised, in f (a.py:1), ValueError: bad"},
		"CUDA":      {func(p *process) { p.Error = &exception{Text: "E", OutOfMemory: true} }, trouble.OutOfMemory, "raised E"},
		"signal":    {func(p *process) { p.status = new(killed) }, trouble.BySignal, "was killed by SIGKILL"},
		"host":      {func(p *process) { p.status, p.sawOOMKill = new(killed), true }, trouble.OutOfMemory, "was killed by SIGKILL as the host ran out of memory"},
		"crash":     {func(p *process) { p.status, p.sawOOMKill = new(139), true }, trouble.BySignal, "was killed by SIGSEGV"},
		"collected": {func(*process) {}, trouble.BySignal, "was killed by SIGABRT"},
		"left":      {func(p *process) { p.Ended = true }, trouble.ByExit, "exited while the other ranks still needed it"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.processes[0].Error, s.processes[0].endedAt = follower, s.now+1 // it is even seen first
			s.processes[1].endedAt = s.now + 2
			c.end(s.processes[1])
			s.processes = append(s.processes, &process{beat: beat{Error: &exception{Text: "traceback : Signal 6 (SIGABRT) received by PID 11"}}})
			rank, death := s.FirstDeath(1, s.now+3)
			require.Equal(t, []any{1, c.cause, c.text}, []any{rank, death.Cause, death.Text})
		})
	}
}

const dump = `Current thread 0x00007f01 (most recent call first):
  File "/c/stallwatch/_pulse.py", line 99 in _run

Thread 0x00007f02 (most recent call first):
  File "/usr/lib/python3.12/re/__init__.py", line 167 in match
  File "/c/stallwatch/_hooks.py", line 90 in timed_module
  File "/home/a/data.py", line 88 in read_shard
`

func TestADumpGivesTheSteppingThreadsStack(t *testing.T) {
	want := trouble.Stack{Where: "read_shard (data.py:88)", Frames: []string{"match (__init__.py:167)", "read_shard (data.py:88)"}}
	require.Equal(t, want, parseDump(dump, 0x7f02))
	require.Empty(t, parseDump(dump, 0x7f03).Frames)
}

func FuzzPulse(f *testing.F) {
	f.Add(dump)
	f.Add(`{"pid":3,"rank":1,"progress_ns":1,"now_ns":2,"steps":4,"pauses":[{"from_ns":0,"to_ns":1}],"stack":{"frames":["f"]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		require.LessOrEqual(t, len(parseDump(text, 0x7f02).Frames), trouble.MaxFrames)
		if b, err := parseBeat([]byte(text)); err == nil {
			p := newProcess(io.Discard, 0, second)
			p.take(b, second)
			require.LessOrEqual(t, len(p.stack.Frames), trouble.MaxFrames)
			j := newJudge()
			j.look(second, 0, []*process{p})
			require.Nil(t, j.stall)
		}
	})
}
