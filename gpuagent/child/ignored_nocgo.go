//go:build !cgo

package child

import (
	"os/signal"
	"syscall"
)

// ignoredAtStart knows of SIGHUP and SIGINT only: without C, no code of ours runs before Go replaces the other handlers.
func ignoredAtStart(s syscall.Signal) bool { return signal.Ignored(s) }
