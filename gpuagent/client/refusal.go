package client

import (
	"fmt"
	"net/http"
	"strings"
)

// Refusal is an answer other than success.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", r.Status, http.StatusText(r.Status)))
	if r.Reason != "" {
		text += ": " + r.Reason
	}
	if r.Status == http.StatusUnauthorized {
		text += " (set --token or STALLWATCH_TOKEN)"
	}
	return text
}

// IsFinal reports whether the same request would be refused again a moment later.
func (r *Refusal) IsFinal() bool {
	mayPass := r.Status >= http.StatusInternalServerError || r.Status == http.StatusRequestTimeout || r.Status == http.StatusTooManyRequests
	return !mayPass
}

// errNotStallwatch is for a success that came from something else, such as a proxy's sign-in page.
var errNotStallwatch = &Refusal{http.StatusOK, "but not as a Stallwatch server does"}
