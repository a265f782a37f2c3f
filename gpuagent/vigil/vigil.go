// Package vigil watches a command's Python processes, to see a stall while it happens and to learn why they die.
//
// Each process sends a beat every second over a socket of its own. When none has made progress for far longer than is
// usual, the vigil asks for their stacks and reports a pause. The server joins the reports of a job's hosts.
package vigil

import (
	"bufio"
	"cmp"
	"log"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"stallwatch/gpuagent/record"
)

const (
	beatEvery = time.Second
	tickEvery = 500 * time.Millisecond
	maxBeat   = 256 << 10 // bytes
)

// Variable is the one in which the command gets the path of the socket.
const Variable = "STALLWATCH_PULSE"

// Config says where a vigil's reports go.
type Config struct {
	Source *record.Source
	// Emit gets each record. isPartial says that it misleads without those of the job's other hosts.
	Emit func(line []byte, isPartial bool)
	// LastStepEnd is the latest end of a step among the command's records.
	LastStepEnd func() int64
	Log         *log.Logger
	// KillAfter, unless it is 0, is how long a job may be stalled before it is ended.
	KillAfter time.Duration
	// AskServer says whether the job as a whole is stalled. It may be nil.
	AskServer func() (isStalled bool, err error)
}

// Vigil watches the processes that connect to it.
type Vigil struct {
	Config
	path     string
	listener *net.UnixListener
	stopping chan struct{}
	watching sync.WaitGroup
	readers  sync.WaitGroup
	oomKills int64 // at the start

	mu        sync.Mutex
	processes []*process
	judge     judge
	memory    memoryMeter
	hasKilled bool
}

// Start listens at a path.
func Start(path string, config Config) (*Vigil, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	v := &Vigil{Config: config, path: path, listener: listener, stopping: make(chan struct{}), oomKills: oomKills(), judge: newJudge()}
	v.watching.Go(v.accept)
	v.watching.Go(v.keepTicking)
	return v, nil
}

// Path is where to connect.
func (v *Vigil) Path() string { return v.path }

// Stop reads the last beats, and reports how a pause stood at the end.
func (v *Vigil) Stop() {
	const lastBeats = 20 * time.Millisecond
	_ = v.listener.SetDeadline(time.Now().Add(lastBeats))
	close(v.stopping)
	v.watching.Wait()
	v.listener.Close()
	read := make(chan struct{})
	go func() {
		v.readers.Wait()
		close(read)
	}()
	select {
	case <-read:
	case <-time.After(tickEvery): // some process lives on
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.judge.stall != nil {
		v.report(v.Source.Now(), v.trainers())
	}
}

func (v *Vigil) accept() {
	for {
		conn, err := v.listener.AcceptUnix()
		if err == nil {
			v.readers.Go(func() { v.read(conn) })
			continue
		}
		select {
		case <-v.stopping:
			return
		case <-time.After(100 * time.Millisecond): // out of file descriptors, for now
		}
	}
}

func (v *Vigil) read(conn *net.UnixConn) {
	defer conn.Close()
	var p *process
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxBeat)
	for lines.Scan() {
		b, err := parseBeat(lines.Bytes())
		if err != nil {
			continue
		}
		now := v.Source.Now()
		v.mu.Lock()
		if p == nil {
			p = newProcess(asker{conn}, peerPID(conn), now)
			v.processes = append(v.processes, p)
		}
		p.take(b, now)
		v.mu.Unlock()
	}
	if p != nil {
		v.noteGone(p)
	}
}

// asker never waits for a process that does not read.
type asker struct{ conn *net.UnixConn }

func (a asker) Write(question []byte) (int, error) {
	_ = a.conn.SetWriteDeadline(time.Now().Add(10 * time.Millisecond))
	return a.conn.Write(question)
}

func (v *Vigil) noteGone(p *process) {
	status := exitStatus(p.hostPID) // at once, before its parent collects it
	now := v.Source.Now()
	kills := oomKills()
	v.mu.Lock()
	defer v.mu.Unlock()
	p.isGone = true
	p.endedAt = cmp.Or(p.endedAt, now)
	p.status = status
	p.sawOOMKill = kills > v.oomKills
	v.forgetGone()
	removeDump(v.Path(), p.PID)
}

// forgetGone keeps, of the processes that are gone, each rank's trainer and the last of the others.
func (v *Vigil) forgetGone() {
	trainers := v.trainers()
	var launcher *process
	for _, p := range v.processes {
		if p.isGone && p.WorkerOf == 0 && !p.IsTrainer && (launcher == nil || p.endedAt > launcher.endedAt) {
			launcher = p
		}
	}
	v.processes = slices.DeleteFunc(v.processes, func(p *process) bool { return p.isGone && p != launcher && !slices.Contains(trainers, p) })
}

// trainers gives one process for each rank of the latest attempt, by rank. Until there is a trainer, anything may become one.
func (v *Vigil) trainers() []*process {
	hasTrainer := slices.ContainsFunc(v.processes, func(p *process) bool { return p.IsTrainer && p.WorkerOf == 0 })
	byRank := map[int]*process{}
	for _, p := range v.processes {
		isCandidate := p.WorkerOf == 0 && (p.IsTrainer || !hasTrainer)
		if best := byRank[p.Rank]; isCandidate && (best == nil || p.outranks(best)) {
			byRank[p.Rank] = p
		}
	}
	all := slices.SortedFunc(maps.Values(byRank), func(a, b *process) int { return cmp.Compare(a.Rank, b.Rank) })
	var lastBegun int64
	for _, p := range all {
		lastBegun = max(lastBegun, p.firstSeen)
	}
	// A launcher may have restarted the job with fewer ranks.
	return slices.DeleteFunc(all, func(p *process) bool { return !p.isLive() && p.Steps > 0 && p.endedAt < lastBegun })
}

func hasOtherHosts(trainers []*process) bool {
	return slices.ContainsFunc(trainers, func(p *process) bool { return p.WorldSize > len(trainers) })
}

// Ranks are those of the processes that were seen to be trainers.
func (v *Vigil) Ranks() (ranks []int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, p := range v.trainers() {
		if p.IsTrainer {
			ranks = append(ranks, p.Rank)
		}
	}
	return ranks
}

func (v *Vigil) keepTicking() {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			v.tick(v.Source.Now())
			v.killIfDue()
		case <-v.stopping:
			return
		}
	}
}
