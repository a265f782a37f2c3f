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
	// DropRecord makes the record that says how many others were dropped.
	DropRecord func(dropped int) []byte
	// OnReceipt, if set, is given the answer to each post. Some posts deliver what other runs have left.
	OnReceipt func(run string, receipt client.Receipt)
	Log       *log.Logger
}

// Outbox takes one run's records. Its methods may be called from any goroutine, and only Close waits.
type Outbox struct {
	Config
	writer *spool.Writer

	mu   sync.Mutex
	held Batch // not yet written to the spool
	// unwritable is what the disk would not take. It goes to the server from memory.
	unwritable Batch
	// dropped counts the records that had no room, and unreportedDrops those that no DropRecord covers yet.
	dropped, unreportedDrops int
	hurryUntil               time.Time

	// A value on one of these wakes a goroutine early.
	writeNow, sendNow, retryNow chan struct{}
	// These are closed in turn: by Close, after the last write, and after the last delivery.
	closing, written, sent chan struct{}
	stopSending            context.CancelFunc
}

// Start begins writing and sending. It also delivers what other runs have left in the spool.
func Start(config Config) *Outbox {
	ctx, stopSending := context.WithCancel(context.Background())
	o := &Outbox{
		Config: config, writer: config.Spool.NewWriter(config.Run, config.Limit, config.DropRecord), stopSending: stopSending,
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
		o.hold(&o.held[class], lines)
		if len(o.held[class]) >= burst {
			wake(o.writeNow)
		}
	}
}

// hold appends lines to a buffer, or drops them if it is full. The caller holds o.mu.
func (o *Outbox) hold(in *[]byte, lines []byte) {
	if len(*in)+len(lines) <= maxHeld {
		*in = append(*in, lines...)
		return
	}
	o.dropped += countLines(lines)
	o.unreportedDrops += countLines(lines)
}

func countLines(lines []byte) int { return bytes.Count(lines, []byte{'\n'}) }

// Hurry sends what there is at once, and what follows as it comes: the job may be about to vanish.
func (o *Outbox) Hurry() {
	o.mu.Lock()
	o.hurryUntil = time.Now().Add(hurryFor)
	o.mu.Unlock()
	wake(o.writeNow)
	wake(o.retryNow)
}

// Outcome is what became of the records that did not reach the server.
type Outcome struct {
	// Spooled wait for a flush or the next run. Dropped had no room, and Unwritten met a failing disk.
	Spooled, Dropped, Unwritten int
	// Stuck says that the disk did not answer in time, so that the counts are unknown.
	Stuck bool
}

// Close writes the last records, and delivers for no longer than the timeout.
func (o *Outbox) Close(timeout time.Duration) Outcome {
	close(o.closing)
	deadline := time.AfterFunc(timeout, o.stopSending)
	defer deadline.Stop()
	outcome := make(chan Outcome, 1)
	go func() {
		<-o.sent
		outcome <- o.outcome()
	}()
	const diskAllowance = 3 * time.Second
	select {
	case result := <-outcome:
		return result
	case <-time.After(timeout + diskAllowance):
		return Outcome{Stuck: true}
	}
}

func (o *Outbox) outcome() (result Outcome) {
	o.Spool.Tidy()
	segments, _ := o.writer.Segments() // a spool that cannot be listed has been reported
	for _, segment := range segments {
		result.Spooled += segment.Count
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	result.Dropped = o.dropped
	for _, lines := range o.unwritable {
		result.Unwritten += countLines(lines)
	}
	return result
}
