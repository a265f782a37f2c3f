package vigil

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"stallwatch/internal/training/trouble"
)

const (
	signalled = 128 // plus the signal's number, in a shell's status
	killed    = signalled + int(syscall.SIGKILL)
)

// A launcher's own exception tells how its first child ended: torchrun's, and torch.multiprocessing's.
var (
	launcherSawSignal = regexp.MustCompile(`(?:Signal \d+ \(|with signal )(SIG[A-Z0-9]+)`)
	launcherSawStatus = regexp.MustCompile(`(?:exitcode *: |with exit code )(\d+)`)
)

// FirstDeath says which rank failed first, and how. It is for after Stop. status is the command's, and may be 0.
// If no trainer was seen to fail, the rank is -1.
func (v *Vigil) FirstDeath(status int, at int64) (rank int, first *trouble.Death) {
	v.mu.Lock()
	defer v.mu.Unlock()
	rank = -1
	if v.hasKilled {
		return rank, &trouble.Death{Cause: trouble.ByStall, Text: "was ended by --kill-stalled-after", AtNS: at}
	}
	trainers := v.trainers()
	for _, p := range trainers {
		if death := v.deathOf(p, status); death != nil && (first == nil || death.Before(first)) {
			rank, first = p.Rank, death
		}
	}
	if first != nil && !first.Followed {
		return rank, first
	}
	// The others may have failed for want of one that left with no error of its own.
	left := slices.DeleteFunc(trainers, func(p *process) bool { return p.isLive() || v.deathOf(p, status) != nil })
	if first != nil && len(left) > 0 {
		p := slices.MinFunc(left, func(a, b *process) int { return int(a.endedAt - b.endedAt) })
		return p.Rank, &trouble.Death{Cause: trouble.ByExit, Text: "exited while the other ranks still needed it", AtNS: p.endedAt}
	}
	return rank, first
}

// deathOf is nil for a process that lives, or is not known to have failed.
func (v *Vigil) deathOf(p *process, commandStatus int) *trouble.Death {
	if p.isLive() {
		return nil
	}
	if e := p.Error; e != nil {
		death := &trouble.Death{Cause: trouble.ByException, Text: "raised " + e.Text, Frames: e.Frames, AtNS: p.endedAt, Followed: e.FollowsPeer}
		if e.Where != "" {
			death.Text = fmt.Sprintf("raised, in %s, %s", e.Where, e.Text)
		}
		if e.OutOfMemory {
			death.Cause = trouble.OutOfMemory
		}
		return death
	}
	var status int
	switch {
	case p.status != nil:
		status = *p.status
	case !p.Ended:
		status = v.statusFromLauncher(commandStatus)
	}
	if status == 0 {
		return nil
	}
	death := trouble.DeathByStatus(status, p.endedAt)
	if status == killed && p.sawOOMKill {
		death.Cause = trouble.OutOfMemory
		death.Text += " as the host ran out of memory"
	}
	return &death
}

// statusFromLauncher is for a process that vanished, and whose parent collected its status first.
func (v *Vigil) statusFromLauncher(commandStatus int) int {
	for _, p := range v.processes {
		if p.IsTrainer || p.Error == nil {
			continue
		}
		if match := launcherSawSignal.FindStringSubmatch(p.Error.Text); match != nil {
			return signalled + int(unix.SignalNum(match[1]))
		}
		if match := launcherSawStatus.FindStringSubmatch(p.Error.Text); match != nil {
			status, _ := strconv.Atoi(match[1])
			return status
		}
	}
	return commandStatus
}
