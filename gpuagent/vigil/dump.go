package vigil

import (
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"stallwatch/internal/training/trouble"
)

// maxDump is more than faulthandler's hundred threads of a hundred frames usually take.
const maxDump = 2 << 20

var (
	dumpedThread = regexp.MustCompile(`^(?:Current thread|Thread) 0x([0-9a-f]+)`)
	dumpedFrame  = regexp.MustCompile(`^  File "(.*)", line (\d+) in (.*)$`)
	notTheUsers  = regexp.MustCompile(`/lib/python[\d.]+t?/|-packages/|^<frozen`)
)

// dumpPath is the file to which a process's faulthandler writes.
func dumpPath(socket string, pid int) string { return fmt.Sprintf("%s.%d.stacks", socket, pid) }

func removeDump(socket string, pid int) { _ = os.Remove(dumpPath(socket, pid)) }

func askForDump(socket string, p *process) {
	// In a container of its own, its thread has another number than it told us.
	if p.DumpThread > 0 && p.hostPID == p.PID && os.Truncate(dumpPath(socket, p.PID), 0) == nil {
		signalThread(p.hostPID, p.DumpThread)
	}
}

func readDump(socket string, p *process) (stack trouble.Stack, ok bool) {
	file, err := os.Open(dumpPath(socket, p.PID))
	if err != nil {
		return stack, false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxDump)) // a part may do
	stack = parseDump(string(text), p.StepThread)
	return stack, len(stack.Frames) > 0
}

// parseDump finds one thread's stack in what faulthandler wrote.
func parseDump(text string, thread uint64) (stack trouble.Stack) {
	isWanted := false
	for line := range strings.SplitSeq(text, "\n") {
		if header := dumpedThread.FindStringSubmatch(line); header != nil {
			id, _ := strconv.ParseUint(header[1], 16, 64)
			isWanted = id == thread && len(stack.Frames) == 0
		}
		parts := dumpedFrame.FindStringSubmatch(line)
		if !isWanted || parts == nil || path.Base(path.Dir(parts[1])) == "stallwatch" {
			continue
		}
		frame := fmt.Sprintf("%s (%s:%s)", parts[3], path.Base(parts[1]), parts[2])
		stack.Frames = append(stack.Frames, frame)
		if stack.Where == "" && !notTheUsers.MatchString(parts[1]) {
			stack.Where = frame
		}
	}
	if stack.Where == "" && len(stack.Frames) > 0 {
		stack.Where = stack.Frames[0]
	}
	stack.Trim()
	return stack
}
