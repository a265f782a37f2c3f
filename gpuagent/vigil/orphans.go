package vigil

import (
	"slices"
	"time"
)

// orphanStart is how long a Python process that a wrapper left behind has to show that it is a trainer.
const orphanStart = 2 * time.Minute

// AwaitOrphans is for a command that has ended well. It waits for the trainers that outlive it, as after
// "python train.py &", or until giveUp is ready. It reports whether there were any, and whether they have all ended.
func (v *Vigil) AwaitOrphans(giveUp <-chan struct{}) (found, ended bool) {
	const pause = 100 * time.Millisecond
	began := time.Now()
	for looks := 0; ; looks++ {
		v.mu.Lock()
		trainers := v.trainers()
		hasBegun := slices.ContainsFunc(trainers, func(p *process) bool { return p.IsTrainer })
		isTraining := slices.ContainsFunc(trainers, func(p *process) bool { return p.IsTrainer && !p.isGone })
		v.mu.Unlock()
		if !isTraining && (hasBegun || time.Since(began) > orphanStart || !v.mayStartTrainer(looks == 0)) {
			return found, true
		}
		// At first the last beats may still be unread.
		if looks == 10 {
			found = true
			v.Log.Print("the command has ended, but a Python process of its lives on; waiting for that")
		}
		select {
		case <-time.After(pause):
		case <-giveUp:
			return found, !isTraining
		}
	}
}

// mayStartTrainer looks for Python among the processes that are left. At first, a shell may be about to become it.
func (v *Vigil) mayStartTrainer(isFirstLook bool) bool {
	return slices.ContainsFunc(processesWith(Variable+"="+v.Path()), func(pid int) bool { return isFirstLook || isPython(pid) })
}
