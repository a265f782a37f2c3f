package load

import "time"

// watchLag measures how late this process wakes up, which is also how late it sees a reply. The function that it
// returns ends the watch, and gives the mean.
func watchLag() func() time.Duration {
	const (
		nap = 20 * time.Millisecond
		// Go's timers are late by about a millisecond on an idle host too.
		timerSlack = 1500 * time.Microsecond
	)
	stop := make(chan struct{})
	mean := make(chan time.Duration)
	go func() {
		var late time.Duration
		for naps := time.Duration(0); ; naps++ {
			began := time.Now()
			select {
			case <-time.After(nap):
				late += max(0, time.Since(began)-nap-timerSlack)
			case <-stop:
				mean <- late / max(naps, 1)
				return
			}
		}
	}()
	return func() time.Duration {
		close(stop)
		return <-mean
	}
}
