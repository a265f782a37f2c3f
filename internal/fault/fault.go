// Package fault is the one kind of error that a user may read: a message with a code.
// Any other error is our own; a server logs it and does not show it.
package fault

import (
	"errors"
	"fmt"
)

// Code says what kind of thing went wrong. The server turns it into a status.
type Code string

// The codes.
const (
	Invalid     Code = "invalid"      // the request or an option is wrong
	SignedOut   Code = "signed_out"   // the caller is not known
	Forbidden   Code = "forbidden"    // the caller may not do this
	NotFound    Code = "not_found"    // there is no such thing
	WrongMethod Code = "wrong_method" // the address does not take this HTTP method
	TimedOut    Code = "timed_out"    // the sender stopped sending
	NotReady    Code = "not_ready"    // the same request will work later
	Gone        Code = "gone"         // it existed, and was removed
	OverLimit   Code = "over_limit"   // the input is past a limit that a flag sets
	Unusable    Code = "unusable"     // a bundle arrived whole, and gives no report
	TooOften    Code = "too_often"    // the caller sends too many requests
	Unavailable Code = "unavailable"  // something that we depend on is out of reach
	DiskFull    Code = "disk_full"    // there is no room to store it
	Crashed     Code = "crashed"      // the process that did the work died
	Internal    Code = "internal"     // any error that is no *Error
)

// Error is a failure, in words fit for the user.
type Error struct {
	Code    Code
	Message string
	// Field names the parameter or form field that is wrong, if one is.
	Field string
}

func (e *Error) Error() string { return e.Message }

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// InField returns an Invalid error about one parameter or form field.
func InField(field, format string, args ...any) *Error {
	return &Error{Code: Invalid, Message: fmt.Sprintf(format, args...), Field: field}
}

// Of returns the first *Error in err's chain. Without one it returns an Internal error that gives nothing away.
func Of(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return New(Internal, "the server failed; its log has the cause")
}

// Is reports whether err has the code.
func Is(err error, code Code) bool { return err != nil && Of(err).Code == code }
