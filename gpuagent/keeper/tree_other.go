//go:build !linux

package keeper

import (
	"os"
	"syscall"
)

func ownProgram() (string, error) { return os.Executable() }

// adoptOrphans can do nothing here, so a process that leaves the command's group is out of reach.
func adoptOrphans() {}

// signalAll signals the group, and reports whether it has any process.
func signalAll(group int, s syscall.Signal) bool { return syscall.Kill(-group, s) == nil }
