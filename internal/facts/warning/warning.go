// Package warning records what was wrong with an input that could still be read.
package warning

import (
	"cmp"
	"fmt"
	"slices"
)

// Listed is how many occurrences of one fault are named before the rest are folded.
const Listed = 10

// Warning is one fault, or Count occurrences of it from Line on.
type Warning struct {
	Path    string `json:"path"`
	Line    *int   `json:"line"`
	Message string `json:"message"`
	Count   int    `json:"count"`
}

// About returns a warning about a whole file.
func About(path, format string, args ...any) Warning {
	return Warning{Path: path, Message: fmt.Sprintf(format, args...), Count: 1}
}

// Place is the warning's position, as path or path:line.
func (w Warning) Place() string {
	if w.Line == nil {
		return w.Path
	}
	return fmt.Sprintf("%s:%d", w.Path, *w.Line)
}

// Sort orders warnings by path, line and message.
func Sort(warnings []Warning) {
	line := func(w Warning) int {
		if w.Line == nil {
			return 0
		}
		return *w.Line
	}
	slices.SortFunc(warnings, func(a, b Warning) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(line(a), line(b)), cmp.Compare(a.Message, b.Message))
	})
}

// Faults gathers one file's bad lines in bounded memory. Messages must come
// from a fixed set and never quote the input, which may hold prompts or keys.
// The zero value is ready to use.
type Faults struct {
	byMessage map[string]*fault
}

type fault struct {
	lines []int // the first Listed+1
	count int
}

// Add records a fault. Lines must be added in order.
func (f *Faults) Add(line int, message string) {
	f.add(message, []int{line}, 1)
}

// Append adds the faults of a later part of the same file.
func (f *Faults) Append(later Faults) {
	for message, other := range later.byMessage {
		f.add(message, other.lines, other.count)
	}
}

func (f *Faults) add(message string, lines []int, count int) {
	if f.byMessage == nil {
		f.byMessage = map[string]*fault{}
	}
	known := f.byMessage[message]
	if known == nil {
		known = &fault{}
		f.byMessage[message] = known
	}
	known.count += count
	room := Listed + 1 - len(known.lines)
	known.lines = append(known.lines, lines[:min(len(lines), room)]...)
}

// Warnings names the first lines of each fault and folds the others into one entry.
func (f *Faults) Warnings(path string) []Warning {
	var warnings []Warning
	for message, known := range f.byMessage {
		for i, line := range known.lines {
			w := Warning{Path: path, Line: &line, Message: message, Count: 1}
			rest := known.count - Listed
			if i == Listed && rest > 1 {
				w.Count = rest
				w.Message = fmt.Sprintf("%s (%d times from this line on)", message, rest)
			}
			warnings = append(warnings, w)
		}
	}
	Sort(warnings)
	return warnings
}
