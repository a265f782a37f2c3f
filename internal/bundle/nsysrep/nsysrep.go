// Package nsysrep has nsys convert its reports. It stands apart from their reader, so that the agent links no SQLite.
package nsysrep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// ErrNoProgram means that there is no nsys to convert a report with.
var ErrNoProgram = errors.New("nsys is not on the PATH")

// Find returns the nsys program: the one given, else the one on the PATH.
func Find(given string) (string, error) {
	path, err := exec.LookPath(cmp.Or(given, "nsys"))
	if err != nil && given == "" {
		return "", ErrNoProgram
	}
	return path, err
}

// Convert exports a .nsys-rep, whose format is closed, as SQLite.
func Convert(ctx context.Context, program, report, export string) error {
	command := exec.CommandContext(ctx, program, "export", "--type", "sqlite", "--force-overwrite", "true", "--quiet", "true", "--output", export, report)
	command.WaitDelay = time.Second
	output, err := command.CombinedOutput()
	if err == nil {
		return nil
	}
	const maxMessage = 300
	message := strings.ReplaceAll(string(output), report, "the report") // its path is a temporary one
	message = strings.Join(strings.Fields(message), " ")
	message = strings.TrimSuffix(message, ".")
	message = strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
	return fmt.Errorf("nsys export failed: %s", cmp.Or(message, err.Error()))
}

// IsOutdated reports whether an export is older than the report of the same name, and so is of an earlier recording.
// It allows for two files that were copied or unpacked one after the other.
func IsOutdated(export, report time.Time) bool {
	const copying = 2 * time.Second
	return report.Sub(export) > copying
}
