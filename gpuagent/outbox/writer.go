package outbox

import (
	"sync"
	"time"

	"stallwatch/gpuagent/spool"
	"stallwatch/internal/figure"
)

func (o *Outbox) keepWriting() {
	defer close(o.written)
	var sayFailing, sayFull sync.Once
	for isLast := false; !isLast; {
		select {
		case <-time.After(o.writePause()):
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
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.dropped += o.writer.Dropped()
}

func (o *Outbox) writePause() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Now().Before(o.hurryUntil) {
		return hurryEvery
	}
	return writeEvery
}

// write moves what is held to the spool, the most important class first.
func (o *Outbox) write(isLast bool) (failure error) {
	batch := o.takeHeld(isLast)
	for _, class := range []spool.Class{spool.Event, spool.Step, spool.Detail} {
		rest, err := o.writer.Append(class, batch[class])
		if err != nil {
			failure = err
			o.keepUnwritable(class, rest)
		}
	}
	if failure != nil {
		return failure
	}
	return o.writer.ReportDrops(isLast)
}

func (o *Outbox) takeHeld(isLast bool) Batch {
	o.mu.Lock()
	defer o.mu.Unlock()
	batch := o.held
	o.held = Batch{}
	if o.unreportedDrops > 0 {
		batch[spool.Event] = append(batch[spool.Event], o.DropRecord(o.unreportedDrops)...)
		o.unreportedDrops = 0
	}
	if isLast { // the disk may have come back
		for class, lines := range o.unwritable {
			batch[class] = append(batch[class], lines...)
		}
		o.unwritable = Batch{}
	}
	return batch
}

func (o *Outbox) keepUnwritable(class spool.Class, lines []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hold(&o.unwritable[class], lines)
}
