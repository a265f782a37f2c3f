// Package auth decides who a caller is: by a token, by a session that a token
// began, or, for one page, by a share link.
package auth

import (
	"context"
	"slices"

	"stallwatch/internal/fault"
)

// Role is what a caller may do. Each role includes those below it.
type Role int

// The roles.
const (
	Guest Role = iota // sees only what a share link opens
	Reader
	Writer
	Admin
)

var roleNames = []string{"guest", "reader", "writer", "admin"}

func (r Role) String() string { return roleNames[r] }

// MarshalText gives the role's name.
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText takes the name of a role that a token can have.
func (r *Role) UnmarshalText(text []byte) error {
	role := Role(slices.Index(roleNames, string(text)))
	if role < Reader {
		return fault.New(fault.Invalid, "%q is not a role; choose reader, writer or admin", text)
	}
	*r = role
	return nil
}

// Caller is who sent a request. The zero value is a guest.
type Caller struct {
	Name string
	Role Role
	// HasSession says that there is something to sign out of.
	HasSession bool
	// IsVisitingAsGuest says that one who is signed in opened a share link, and has only a guest's role there.
	IsVisitingAsGuest bool
}

// Anyone is every caller of an open server.
var Anyone = Caller{Role: Admin}

type callerKey struct{}

// With returns a context that carries the caller.
func With(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// From returns a context's caller, or a guest.
func From(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
