package vigil

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"stallwatch/gpuagent/record"
	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

const (
	reportEvery = 5 * time.Second
	// Stacks are asked for from shortly before a pause is a stall, so that its first report has them.
	askAhead = 2 * time.Second
	askEvery = 5 * time.Second
)

func (v *Vigil) tick(now int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	j := &v.judge
	trainers := v.trainers()
	wasStalled := j.stall != nil
	j.look(now, v.LastStepEnd(), trainers)
	isNear := j.stall != nil || (j.dueAt != 0 && time.Duration(j.dueAt-now) <= askAhead)
	if isNear && time.Duration(now-j.askedAt) >= askEvery {
		j.askedAt = now
		v.askForStacks(now, trainers)
	}
	hasChanged := j.stall != nil && (!wasStalled || j.stall.Ended)
	isDue := j.dueAt != 0 && time.Duration(now-j.reportedAt) >= reportEvery
	if hasChanged || isDue {
		v.report(now, trainers)
	}
	if line := v.memory.sample(v.Source, now, trainers); line != nil {
		v.Emit(line, false)
	}
}

func (v *Vigil) workersOf(trainer *process) []*process {
	return slices.DeleteFunc(slices.Clone(v.processes), func(p *process) bool { return p.WorkerOf != trainer.PID || !p.isLive() })
}

// askForStacks signals a process only if its own thread cannot answer, and only once in a pause.
func (v *Vigil) askForStacks(now int64, trainers []*process) {
	for _, p := range trainers {
		if !p.isLive() {
			continue
		}
		if !p.isMute(now) {
			_, _ = p.questions.Write([]byte("?")) // without an answer the report says so
		} else if p.dumpAsked < v.judge.progressAt && !isStopped(p.hostPID) {
			p.dumpAsked = now
			askForDump(v.Path(), p)
		}
		for _, worker := range v.workersOf(p) {
			_, _ = worker.questions.Write([]byte("?"))
		}
	}
}

func (v *Vigil) whereabouts(now int64, p *process) trouble.Rank {
	rank := trouble.Rank{Number: p.Rank}
	since := v.judge.progressAt
	if p.dumpAsked > since && p.stackAt < since {
		if stack, ok := readDump(v.Path(), p); ok {
			p.stack = stack
			p.stackAt = now
			p.isDumped = true
		}
	}
	if p.stackAt > since {
		rank.Stack = p.stack
	}
	switch {
	case !p.isLive():
		return trouble.Rank{Number: p.Rank, State: trouble.Exited}
	case p.isMute(now) && isStopped(p.hostPID):
		rank.State = trouble.Stopped
	case p.isDumped && p.stackAt > since:
		rank.State = trouble.HoldsLock
	case p.isMute(now):
		rank.State = trouble.Unheard
	case hasFrameIn(rank.Frames, "dataloader.py"):
		v.addWorker(&rank, p)
	}
	return rank
}

// addWorker puts the stack of a worker that is still fetching above that of the trainer who waits for it.
func (v *Vigil) addWorker(rank *trouble.Rank, trainer *process) {
	for _, worker := range v.workersOf(trainer) {
		frames := worker.stack.Frames
		// A forked worker's stack goes on into its parent's.
		loop := slices.IndexFunc(frames, func(frame string) bool { return strings.HasPrefix(frame, "_worker_loop (") })
		if worker.stackAt > v.judge.progressAt && loop > 0 && hasFrameIn(frames[:loop], "fetch.py") {
			rank.InWorker = true
			rank.Where = worker.stack.Where
			rank.Frames = slices.Concat(frames[:loop+1], rank.Frames)
			rank.Trim()
			return
		}
	}
}

func hasFrameIn(frames []string, file string) bool {
	return slices.ContainsFunc(frames, func(frame string) bool { return strings.Contains(frame, "("+file+":") })
}

// report sends the verdict. It has the ranks' stacks whenever those have changed.
func (v *Vigil) report(now int64, trainers []*process) {
	j := &v.judge
	j.reportedAt = now
	if len(trainers) == 0 {
		return
	}
	attrs := record.Attrs{}
	if j.stall != nil {
		pause := *j.stall
		attrs["pause"] = &pause
		if pause.Ended {
			now = j.resumedAt
			j.stall = nil
			j.reportedRanks = nil
			v.Log.Print("the job is making progress again")
		} else {
			pause.Ranks = v.changedRanks(now, trainers)
		}
	}
	v.Emit(v.Source.Metric(trouble.WatchRecord, trainers[0].Rank, now, 0, attrs), hasOtherHosts(trainers))
}

func (v *Vigil) changedRanks(now int64, trainers []*process) (ranks []trouble.Rank) {
	j := &v.judge
	if !slices.ContainsFunc(trainers, (*process).isLive) { // where they were says more than that they are gone
		return nil
	}
	for _, p := range trainers {
		ranks = append(ranks, v.whereabouts(now, p))
	}
	ranks = shortenedToFit(ranks)
	if v.hasKilled || reflect.DeepEqual(ranks, j.reportedRanks) {
		return nil
	}
	if j.reportedRanks == nil {
		text := trouble.Blame(ranks).Text
		if hasOtherHosts(trainers) {
			text += " The run's page says whether another host is the cause."
		}
		v.Log.Printf("no progress for %v. %s", time.Duration(now-j.stall.FromNS).Round(time.Second), text)
	}
	j.reportedRanks = ranks
	return ranks
}

// shortenedToFit gives up outer frames until the ranks fit into a record.
func shortenedToFit(ranks []trouble.Rank) []trouble.Rank {
	for frames := trouble.MaxFrames / 2; frames > 0; frames /= 2 {
		if text, _ := json.Marshal(ranks); len(text) < span.MaxLine/2 {
			break
		}
		for i := range ranks {
			ranks[i].Frames = ranks[i].Frames[:min(len(ranks[i].Frames), frames)]
		}
	}
	return ranks
}
