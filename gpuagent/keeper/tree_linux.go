package keeper

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownProgram is the running one, even if its file has been replaced since.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans keeps every descendant under this process, even a worker that has left its session and lost its parent.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, the group is still signalled
}

// signalAll signals the group, and each descendant outside it. It reports whether there was any.
func signalAll(group int, s syscall.Signal) (found bool) {
	children := childrenByParent()
	found = syscall.Kill(-group, s) == nil
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		descendant := queue[0]
		found = true
		if descendant.group != group {
			_ = syscall.Kill(descendant.pid, s) // it may have just ended
		}
		queue = append(queue, children[descendant.pid]...)
		delete(children, descendant.pid)
	}
	return found
}

type listedProcess struct{ pid, group int }

func childrenByParent() map[int][]listedProcess {
	children := map[int][]listedProcess{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // it is empty if the process has just ended
		var (
			p      listedProcess
			state  string
			parent int
		)
		// The line is "pid (name) state parent group ...", and a name may hold anything.
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		if _, err := fmt.Sscan(filepath.Base(filepath.Dir(path))+string(afterName), &p.pid, &state, &parent, &p.group); err == nil {
			children[parent] = append(children[parent], p)
		}
	}
	return children
}
