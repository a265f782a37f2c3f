package isolate

import (
	"encoding/json"
	"errors"

	"stallwatch/internal/fault"
	"stallwatch/internal/limit"
	"stallwatch/internal/upload/catalog"
)

// request is all that a child is sent.
type request struct {
	Job
	Work limit.Work
}

// message is a child's status, or with Done its outcome.
type message struct {
	Status
	Done bool
	// Result is JSON, since gob would turn a pointer to 0 into nil.
	Result      []byte
	Attachments map[string][]byte
	// Failure is the text of any error. Fault is that error too, if the user may read it.
	Failure string
	Fault   *fault.Error
}

func success(result catalog.Result) (m message, err error) {
	m.Done = true
	if result.Analysis == nil { // the job wrote a trace
		return m, nil
	}
	m.Attachments = result.Attachments // as they are, since JSON would make them a third larger
	result.Attachments = nil
	m.Result, err = json.Marshal(result)
	return m, err
}

func failure(err error) message {
	m := message{Done: true, Failure: err.Error()}
	m.Fault, _ = errors.AsType[*fault.Error](err)
	return m
}

func (m message) outcome() (result catalog.Result, err error) {
	switch {
	case m.Fault != nil:
		return result, m.Fault
	case m.Failure != "":
		return result, errors.New(m.Failure)
	case m.Result == nil:
		return result, nil
	}
	err = json.Unmarshal(m.Result, &result)
	if err == nil {
		result.Attachments = m.Attachments
	}
	return result, err
}
