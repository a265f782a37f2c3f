package vigil

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// What this file reads exists only on Linux. Elsewhere, and for a process that is gone, it gives zero values.

func procFile(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(text)
}

// statField gives a field of /proc/PID/stat by its number in proc(5). The name, which is the second, may hold spaces.
func statField(pid, number int) string {
	text := procFile(pid, "stat")
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if number-3 >= len(fields) {
		return ""
	}
	return fields[number-3]
}

func isStopped(pid int) bool { return strings.EqualFold(statField(pid, 3), "T") }

func isRunning(p *os.Process) bool {
	return p.Signal(syscall.Signal(0)) == nil && statField(p.Pid, 3) != "Z"
}

func isPython(pid int) bool {
	program, _, _ := strings.Cut(procFile(pid, "cmdline"), "\x00")
	return strings.HasPrefix(filepath.Base(program), "python")
}

func residentBytes(pid int) int64 {
	pages, _ := strconv.ParseInt(statField(pid, 24), 10, 64)
	return pages * int64(os.Getpagesize())
}

// exitStatus is a shell's status for a process that is exiting, or nil if that cannot be read.
// The kernel also shows 0 to those who may not know, so that is never an answer.
func exitStatus(pid int) *int {
	code, _ := strconv.Atoi(statField(pid, 52))
	status := syscall.WaitStatus(code)
	switch {
	case code == 0:
		return nil
	case status.Signaled():
		return new(signalled + int(status.Signal()))
	}
	return new(status.ExitStatus())
}

// processesWith lists the processes that started with an entry in their environment.
func processesWith(entry string) (pids []int) {
	folders, _ := os.ReadDir("/proc")
	for _, folder := range folders {
		pid, err := strconv.Atoi(folder.Name())
		if err == nil && slices.Contains(strings.Split(procFile(pid, "environ"), "\x00"), entry) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// cgroupFolders are the agent's memory cgroup and those above it, in version 2 or 1, the innermost first.
func cgroupFolders() (folders []string) {
	for line := range strings.Lines(procFile(os.Getpid(), "cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) < 3 || (parts[1] != "" && parts[1] != "memory") {
			continue
		}
		root := filepath.Join("/sys/fs/cgroup", parts[1])
		for folder := filepath.Join(root, parts[2]); strings.HasPrefix(folder, root); folder = filepath.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// numberIn reads the number after a key at the start of a line. With no key, it is the file's first word.
func numberIn(folder, name, key string) (int64, bool) {
	text, _ := os.ReadFile(filepath.Join(folder, name))
	for line := range bytes.Lines(text) {
		if rest, found := bytes.CutPrefix(line, []byte(key)); found {
			number, err := strconv.ParseInt(string(bytes.TrimSpace(rest)), 10, 64)
			return number, err == nil
		}
	}
	return 0, false
}

// oomKills counts the processes in the agent's cgroup that were killed for want of memory.
func oomKills() int64 {
	for _, folder := range cgroupFolders() {
		for _, name := range []string{"memory.events", "memory.oom_control"} {
			if kills, ok := numberIn(folder, name, "oom_kill "); ok {
				return kills
			}
		}
	}
	return 0
}

// cgroupRoom is what the tightest limit leaves. Cached files count as room, since they give way.
func cgroupRoom() int64 {
	room := int64(math.MaxInt64)
	for _, folder := range cgroupFolders() {
		for limitFile, usedKey := range map[string]string{"memory.max": "anon ", "memory.limit_in_bytes": "total_rss "} {
			limit, isLimited := numberIn(folder, limitFile, "")
			if used, isKnown := numberIn(folder, "memory.stat", usedKey); isLimited && isKnown {
				room = min(room, max(0, limit-used))
			}
		}
	}
	return room
}
