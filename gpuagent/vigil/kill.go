package vigil

import (
	"os"
	"slices"
	"syscall"
	"time"
)

// killGrace is the time from SIGTERM to SIGKILL.
const killGrace = 10 * time.Second

// killIfDue ends a job that has been stalled for KillAfter.
func (v *Vigil) killIfDue() {
	v.mu.Lock()
	j := &v.judge
	isStalled := j.stall != nil && j.dueAt != 0
	now := v.Source.Now()
	overdue := time.Duration(now - j.dueAt)
	quiet := time.Duration(now - j.progressAt)
	isPartial := hasOtherHosts(v.trainers())
	isDue := v.KillAfter > 0 && isStalled && overdue >= v.KillAfter && !v.hasKilled
	v.mu.Unlock()
	if !isDue || (isPartial && !v.othersAreStalled(quiet)) {
		return
	}

	v.Log.Printf("ending the job, which has been stalled for %v", v.KillAfter)
	v.mu.Lock()
	v.hasKilled = true
	v.mu.Unlock()
	// They are listed first, since a launcher that ends leaves its children to another parent.
	doomed := v.commandProcesses()
	for _, p := range doomed {
		_ = p.Signal(syscall.SIGTERM) // it may have just ended
		_ = p.Signal(syscall.SIGCONT)
	}
	deadline := time.Now().Add(killGrace)
	for time.Now().Before(deadline) && slices.ContainsFunc(doomed, isRunning) {
		time.Sleep(50 * time.Millisecond)
	}
	for _, p := range doomed {
		_ = p.Kill()
	}
}

// othersAreStalled asks the server, since a rank on another host may be saving its first checkpoint.
// Without an answer it allows for that.
func (v *Vigil) othersAreStalled(quiet time.Duration) bool {
	if v.AskServer != nil {
		if isStalled, err := v.AskServer(); err == nil {
			return isStalled
		}
	}
	return quiet >= firstLimit+v.KillAfter
}

// commandProcesses are those that have the command's environment, and the Python processes that have connected.
func (v *Vigil) commandProcesses() (all []*os.Process) {
	pids := processesWith(Variable + "=" + v.Path())
	v.mu.Lock()
	for _, p := range v.processes {
		if !p.isGone && p.hostPID > 0 {
			pids = append(pids, p.hostPID)
		}
	}
	v.mu.Unlock()
	slices.Sort(pids)
	for _, pid := range slices.Compact(pids) {
		if p, err := os.FindProcess(pid); err == nil {
			all = append(all, p)
		}
	}
	return all
}

// HasKilled reports whether the vigil ended the job.
func (v *Vigil) HasKilled() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.hasKilled
}
