package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"stallwatch/gpuagent/bench/load"
	"stallwatch/gpuagent/bench/secret"
	"stallwatch/internal/bundle/benchfile"
	"stallwatch/internal/figure"
)

// serverLog is all that an instance has printed, over all its starts. The server writes to it directly, so the agent never holds it up.
type serverLog struct {
	file    *os.File
	secrets *secret.Set
	// since is where the output of this start begins.
	since int64
}

func openServerLog(path string, secrets *secret.Set) (*serverLog, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	l := &serverLog{file: file, secrets: secrets}
	if _, err := fmt.Fprintln(file, benchfile.Record, "the server's whole output from", time.Now().Format(time.RFC3339)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	l.since = l.size()
	return l, nil
}

func (l *serverLog) size() int64 {
	info, err := l.file.Stat()
	if err != nil {
		return l.since // it has been closed
	}
	return info.Size()
}

func (l *serverLog) close() error {
	return errors.Join(l.file.Close(), l.secrets.Scrub(l.file.Name()))
}

func (l *serverLog) ending() string {
	lines := lastLines(l.file.Name(), l.since, l.secrets)
	if lines == "" {
		return "It has printed nothing."
	}
	return "Its log, " + l.file.Name() + ", ends:\n" + lines
}

// lastLines gives the end of a file after an offset, indented and safe to print.
func lastLines(path string, since int64, secrets *secret.Set) string {
	const mostBytes, mostLines, longestLine = 16 << 10, 20, 400
	file, err := os.Open(path)
	if err != nil {
		return "  " + err.Error()
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	end, _ := io.ReadAll(io.NewSectionReader(file, max(since, size-mostBytes), mostBytes)) // any part of it helps
	lines := strings.FieldsFunc(secrets.Hide(string(end)), func(c rune) bool { return c == '\n' || c == '\r' })
	lines = lines[max(0, len(lines)-mostLines):]
	for i, line := range lines {
		lines[i] = "  " + figure.Printable(fmt.Sprintf("%.*s", longestLine, line))
	}
	return strings.Join(lines, "\n")
}

// copyMeasured writes the lines that were printed during measured requests to a file of their own, if there are any.
// That gives each stage line its phase and scenario, even in a log that has no times.
func (l *serverLog) copyMeasured(path string, results []load.Result) error {
	var stretches []io.Reader
	for i := 0; i < len(results); i++ {
		from, to := results[i].LogFrom, int64(0)
		for ; i < len(results) && results[i].Measured; i++ {
			to = max(to, results[i].LogTo)
		}
		if to > from {
			from = l.lineStart(from)
			stretches = append(stretches, io.NewSectionReader(l.file, from, l.lineStart(to)-from))
		}
	}
	if len(stretches) == 0 {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.MultiReader(stretches...))
	return errors.Join(err, file.Close(), l.secrets.Scrub(path))
}

// lineStart moves an offset back to the start of its line, unless that is very long.
func (l *serverLog) lineStart(offset int64) int64 {
	before := make([]byte, min(offset, 4<<10))
	n, _ := l.file.ReadAt(before, offset-int64(len(before)))
	newline := bytes.LastIndexByte(before[:n], '\n')
	if newline < 0 {
		return offset
	}
	return offset - int64(len(before)-newline-1)
}
