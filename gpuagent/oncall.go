package main

import (
	"context"
	"os/exec"
	"time"

	"stallwatch/gpuagent/inbox"
	"stallwatch/gpuagent/outbox"
	"stallwatch/gpuagent/record"
	"stallwatch/gpuagent/spool"
	"stallwatch/gpuagent/vigil"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

// statusStalled is the agent's status if --kill-stalled-after ended a command that then exited with 0. It is timeout's.
const statusStalled = 124

// startVigil watches the command for stalls and deaths. The job runs all the same if it cannot.
func (j *job) startVigil(command *exec.Cmd, socket *inbox.Inbox, killAfter time.Duration) {
	config := vigil.Config{Source: j.source, Emit: j.takeOwn, LastStepEnd: j.lastStepEnd.Load, Log: j.log, KillAfter: killAfter}
	if j.outbox != nil && j.outbox.Server != nil {
		config.AskServer = j.serverSaysStalled
	}
	v, err := vigil.Start(socket.Path()+".p", config)
	if err != nil {
		j.log.Printf("stalls will not be seen: %v", err)
		return
	}
	j.vigil = v
	command.Env = append(command.Env, vigil.Variable+"="+v.Path())
}

func (j *job) serverSaysStalled() (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), deliveryTimeout)
	defer cancel()
	status, err := j.outbox.Server.RunStatus(ctx, j.outbox.Run)
	return status == string(goodput.Stalled), err
}

// takeOwn is take for what the agent says about its command, which shows no rank to be there.
// A partial view stays out of the agent's own summary.
func (j *job) takeOwn(line []byte, isPartial bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if r, err := j.parser.Parse(line); err == nil && !isPartial {
		_, _ = j.accounts.Add(&r) // accounts in memory cannot fail
	}
	if j.outbox != nil {
		j.outbox.Add(outbox.Batch{spool.Step: line})
	}
}

// begin tells the server that a run which had ended is running again, long before its trainers say so.
func (j *job) begin() {
	j.began = j.source.Now()
	j.takeOwn(j.source.Metric(trouble.StartRecord, j.ownRank, j.began, 0, record.Attrs{}), false)
}

// tally lets the server tell if records are missing. It is nil if there were none, or from too many processes to list.
func (j *job) tally() []byte {
	counts := j.accounts.Received()
	delete(counts, j.source.Name())
	line := j.source.Metric(trouble.TallyRecord, j.lowestRank(), j.source.Now(), 0, record.Attrs{"sources": counts})
	if len(counts) == 0 || len(line) > span.MaxLine {
		return nil
	}
	return line
}

// outcome is how a job ended, which its command's status need not tell.
type outcome struct {
	at     int64
	status int
	// isUnknown is set if the agent leaves a trainer running.
	isUnknown bool
	// death is the first on this host. If rank is -1, it is not known whose.
	death *trouble.Death
	rank  int
}

// settle waits for the trainers that outlive a command, and ends the vigil. It may correct the command's status.
func (j *job) settle(status *int) outcome {
	if j.vigil == nil {
		return outcome{at: j.source.Now(), status: *status}
	}
	hadOrphans, haveEnded := false, true
	if *status == 0 && !j.vigil.HasKilled() {
		hadOrphans, haveEnded = j.vigil.AwaitOrphans(j.signalled)
	}
	at := j.source.Now()
	j.vigil.Stop()
	if *status == 0 && j.vigil.HasKilled() {
		*status = statusStalled
	}
	o := outcome{at: at, status: *status, isUnknown: !haveEnded}
	if o.status != 0 || hadOrphans {
		o.rank, o.death = j.vigil.FirstDeath(o.status, at)
	}
	if o.status == 0 && o.death != nil {
		o.status = 1 // the trainer's own went to another parent
	}
	return o
}

// unbegunRanks are those that failed before they sent a record. They had an attempt all the same.
func (j *job) unbegunRanks(o outcome) (ranks []int) {
	if o.status == 0 {
		return nil
	}
	var seen []int
	if j.vigil != nil {
		seen = j.vigil.Ranks()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(seen) == 0 && len(j.lastSeen) == 0 {
		return []int{j.ownRank}
	}
	for _, rank := range seen {
		if _, hasBegun := j.lastSeen[rank]; !hasBegun {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}
