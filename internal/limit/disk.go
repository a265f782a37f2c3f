package limit

import (
	"slices"
	"strings"
	"syscall"
)

var fullDisk = []string{"database or disk is full", syscall.ENOSPC.Error(), syscall.EDQUOT.Error(), syscall.EFBIG.Error()}

// IsDiskFull reports whether a write failed for lack of room. It goes by
// the text, which is all that is left of the cause after SQLite or a pipe.
func IsDiskFull(err error) bool {
	if err == nil {
		return false
	}
	return slices.ContainsFunc(fullDisk, func(text string) bool { return strings.Contains(err.Error(), text) })
}
