// Package outbox moves a run's records from memory to the spool, and from the spool to the server.
// Each move has its own goroutine, so that a slow server never keeps records off the disk.
package outbox

import (
	"bytes"
	"context"
	"log"
	"sync"
	"time"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/spool"
	"stallwatch/internal/figure"
)

const (
	writeEvery = time.Second
	// This much in memory is written at once.
	burst = 4 << 20
	// No more than this waits for a disk that is slow or failing, in each class.
	maxHeld = 32 << 20
	// After a warning of preemption, the records of this long are written and sent as they come.
	hurryFor   = time.Minute
	hurryEvery = 100 * time.Millisecond
)

// Batch is whole lines, by class.
type Batch [spool.Classes][]byte

// Config says where an outbox's records go.
type Config struct {
	Run   string
	Spool spool.Spool
	Limit int64
	// Server may be nil. The records then stay in the spool.
	Server *client.Client
	// CountLine makes the record that says how many others were dropped.
	CountLine func(dropped int) []byte
	Log       *log.Logger
}

// Outbox takes one run's records. Its methods may be called from any goroutine, and only Close waits.
type Outbox struct {
	Config
	writer *spool.Writer

	mu   sync.Mutex
	held Batch
	// stranded is what the disk would not take. It goes to the server from memory.
	stranded           Batch
	dropped, uncounted int
	hurryUntil         time.Time

	// Each of these holds one wake-up call.
	writeNow, sendNow, retryNow chan struct{}
	// These are closed in turn.
	closing, written, sent chan struct{}
	abandon                context.CancelFunc
}

// Start begins writing and sending. It also delivers what other runs have left in the spool.
func Start(config Config) *Outbox {
	ctx, abandon := context.WithCancel(context.Background())
	o := &Outbox{
		Config: config, writer: config.Spool.NewWriter(config.Run, config.Limit, config.CountLine), abandon: abandon,
		writeNow: make(chan struct{}, 1), sendNow: make(chan struct{}, 1), retryNow: make(chan struct{}, 1),
		closing: make(chan struct{}), written: make(chan struct{}), sent: make(chan struct{}),
	}
	go o.keepWriting()
	go func() {
		defer close(o.sent)
		if o.Server != nil {
			o.keepSending(ctx)
		}
		<-o.written
	}()
	return o
}

func wake(call chan struct{}) {
	select {
	case call <- struct{}{}:
	default:
	}
}

// Add copies records in.
func (o *Outbox) Add(batch Batch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for class, lines := range batch {
		if o.hold(&o.held[class], lines); len(o.held[class]) >= burst {
			wake(o.writeNow)
		}
	}
}

// hold needs the lock.
func (o *Outbox) hold(in *[]byte, lines []byte) {
	if len(*in)+len(lines) <= maxHeld {
		*in = append(*in, lines...)
		return
	}
	o.dropped += count(lines)
	o.uncounted += count(lines)
}

func count(lines []byte) int { return bytes.Count(lines, []byte{'\n'}) }

// Hurry sends what there is at once, and what follows as it comes: the job may be about to vanish.
func (o *Outbox) Hurry() {
	o.mu.Lock()
	o.hurryUntil = time.Now().Add(hurryFor)
	o.mu.Unlock()
	wake(o.writeNow)
	wake(o.retryNow)
}

func (o *Outbox) keepWriting() {
	defer close(o.written)
	var sayFailing, sayFull sync.Once
	for pause, isLast := writeEvery, false; !isLast; {
		select {
		case <-time.After(pause):
		case <-o.writeNow:
		case <-o.closing:
			isLast = true
		}
		if err := o.write(isLast); err != nil {
			sayFailing.Do(func() { o.Log.Printf("the spool cannot be written, so records wait in memory: %v", err) })
		}
		if o.writer.Dropped() > 0 {
			sayFull.Do(func() {
				o.Log.Printf("the spool has reached its %s; phases and samples are dropped first", figure.Bytes(o.Limit))
			})
		}
		wake(o.sendNow)
		o.mu.Lock()
		if pause = writeEvery; time.Now().Before(o.hurryUntil) {
			pause = hurryEvery
		}
		if isLast {
			o.dropped += o.writer.Dropped()
		}
		o.mu.Unlock()
	}
}

func (o *Outbox) write(isLast bool) (failure error) {
	o.mu.Lock()
	batch := o.held
	o.held = Batch{}
	if o.uncounted > 0 {
		batch[spool.Event], o.uncounted = append(batch[spool.Event], o.CountLine(o.uncounted)...), 0
	}
	if isLast { // the disk may have come back
		for class, lines := range o.stranded {
			batch[class], o.stranded[class] = append(batch[class], lines...), nil
		}
	}
	o.mu.Unlock()
	for _, class := range []spool.Class{spool.Event, spool.Step, spool.Detail} {
		if rest, err := o.writer.Append(class, batch[class]); err != nil {
			failure = err
			o.strand(class, rest)
		}
	}
	if failure != nil {
		return failure
	}
	return o.writer.CountDrops(isLast)
}

func (o *Outbox) strand(class spool.Class, lines []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hold(&o.stranded[class], lines)
}

// Outcome is what became of the records that did not reach the server.
type Outcome struct {
	// Spooled wait for a flush or the next run. Dropped are lost.
	Spooled, Dropped int
	// Stuck says that the disk did not answer in time, so that the counts are unknown.
	Stuck bool
}

// Close writes the last records, and delivers for no longer than the allowance.
func (o *Outbox) Close(allowance time.Duration) Outcome {
	close(o.closing)
	defer time.AfterFunc(allowance, o.abandon).Stop()
	outcome := make(chan Outcome, 1)
	go func() {
		<-o.sent
		outcome <- o.outcome()
	}()
	const diskAllowance = 3 * time.Second
	select {
	case result := <-outcome:
		return result
	case <-time.After(allowance + diskAllowance):
		return Outcome{Stuck: true}
	}
}

func (o *Outbox) outcome() (result Outcome) {
	o.Spool.Tidy()
	segments, _ := o.writer.Segments() // a spool that cannot be listed has been reported
	for _, g := range segments {
		result.Spooled += g.Count
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	result.Dropped = o.dropped
	for _, lines := range o.stranded {
		result.Dropped += count(lines)
	}
	return result
}
