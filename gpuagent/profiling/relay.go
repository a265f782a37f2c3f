// Package profiling passes a server's request for a profile to the trainers of this host, and their traces back.
//
// Both travel as files beside the agent's socket: the request as four numbers, and each trace under a name made of numbers.
// A trainer says how it fared in an event, which needs no room on the disk.
package profiling

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync"
	"time"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/retry"
	"stallwatch/internal/training/span"
)

// EventName is that of the event in which a trainer answers.
const EventName = "profile"

// deliverFor is how long an answer waits for a server that is out of reach.
const deliverFor = 15 * time.Minute

// Config says whom a Relay serves.
type Config struct {
	Run    string
	Server *client.Client
	// Refuses keeps every request from the trainers.
	Refuses bool
	// Ranks lists those that report to this agent.
	Ranks func() []int
	Log   *log.Logger
}

// Relay serves one run. Its methods may be called from any goroutine, and only Close waits.
type Relay struct {
	Config
	ctx        context.Context
	stop       context.CancelFunc
	deliveries sync.WaitGroup
	// sending is held for each try at sending a trace, so that only one is in memory.
	sending sync.Mutex

	mu      sync.Mutex
	socket  string // empty before Open and after Close
	current span.ProfileRequest
}

// New returns a Relay that ignores requests until it is opened.
func New(config Config) *Relay {
	ctx, stop := context.WithCancel(context.Background())
	return &Relay{Config: config, ctx: ctx, stop: stop}
}

// Open gives the path of the socket to which the trainers report.
func (r *Relay) Open(socket string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.socket = socket
}

// Hear takes the request in a server's reply, or nil if the reply had none. Each reply repeats it until the profile ends.
func (r *Relay) Hear(request *span.ProfileRequest) {
	ranks := r.Ranks()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.socket == "" {
		return
	}
	if request == nil || !request.IsValid() {
		if r.current.ID != 0 {
			r.current = span.ProfileRequest{}
			os.Remove(r.requestPath()) // a trainer that still waits for those steps then forgets them
		}
		return
	}
	if *request == r.current {
		return
	}
	r.current = *request
	answer := span.ProfileAnswer{ID: request.ID, Round: request.Round, Outcome: span.Heard}
	if r.Refuses {
		answer.Outcome = span.Refused
	} else if err := r.writeRequest(); err != nil {
		answer.Outcome = span.NotWritten
		answer.Detail = err.Error()
	}
	r.deliveries.Go(func() {
		for _, rank := range ranks {
			answer.Rank = rank
			r.deliver(answer, nil)
		}
	})
}

func (r *Relay) requestPath() string { return r.socket + ".profile" }

// writeRequest renames the file into place, so that no trainer reads half of it.
func (r *Relay) writeRequest() error {
	text := fmt.Sprintln(r.current.ID, r.current.Round, r.current.FirstStep, r.current.Steps)
	if err := os.WriteFile(r.requestPath()+".new", []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(r.requestPath()+".new", r.requestPath())
}

// Take is given each event named EventName.
func (r *Relay) Take(event *span.Record) {
	var answer span.ProfileAnswer
	r.mu.Lock()
	defer r.mu.Unlock()
	if json.Unmarshal(event.Attrs, &answer) != nil || answer.ID == 0 || r.socket == "" { // a script's own event may have the name
		return
	}
	answer.Rank = event.Rank
	var trace *os.File
	if answer.Outcome == span.Traced {
		// An open file can still be read once its name is gone, and leaves nothing behind if the agent is killed.
		path := fmt.Sprintf("%s.%d.%d.%d.json", r.requestPath(), answer.ID, answer.Round, answer.Rank)
		var err error
		trace, err = os.Open(path)
		os.Remove(path)
		if err != nil {
			answer.Outcome = span.NotWritten
			answer.Detail = err.Error()
		}
	}
	r.deliveries.Go(func() { r.deliver(answer, trace) })
}

// deliver sends an answer, and closes its trace if it has one. If the trace is refused, it sends the reason instead.
func (r *Relay) deliver(answer span.ProfileAnswer, trace *os.File) {
	if trace != nil {
		defer trace.Close()
	}
	err := retry.Do(r.ctx, retry.Options{For: deliverFor}, func() error { return r.send(answer, trace) })
	refusal, _ := errors.AsType[*client.Refusal](err)
	switch {
	case err == nil || trace == nil:
	case refusal != nil && refusal.Status == http.StatusGone: // a later round has replaced it
	default:
		r.Log.Printf("the profile of rank %d was not delivered: %v", answer.Rank, err)
		answer.Outcome = span.NotSent
		answer.Detail = err.Error()
		r.deliver(answer, nil)
	}
}

func (r *Relay) send(answer span.ProfileAnswer, trace *os.File) error {
	if trace == nil {
		return r.Server.AnswerProfile(r.ctx, r.Run, answer, nil)
	}
	r.sending.Lock()
	defer r.sending.Unlock()
	packed, err := compress(trace)
	if err != nil {
		return retry.Stop(err)
	}
	err = r.Server.AnswerProfile(r.ctx, r.Run, answer, packed)
	if refusal, ok := errors.AsType[*client.Refusal](err); ok && refusal.Status == http.StatusInsufficientStorage {
		return retry.Stop(err) // someone is waiting for the profile, and should hear of the full disk now
	}
	return err
}

// Close gives the answers that are on their way so long to arrive.
func (r *Relay) Close(timeout time.Duration) {
	r.Open("")
	deadline := time.AfterFunc(timeout, r.stop)
	defer deadline.Stop()
	ended := make(chan struct{})
	go func() {
		r.deliveries.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-r.ctx.Done():
	}
}
