// Package benchtool reads the result files of benchmark tools for model servers.
//
// Files are streamed, and only numbers leave this package: the prompts, answers,
// error texts and keys that they hold reach no result and no warning.
package benchtool

import (
	"io"
	"slices"
	"strings"

	"stallwatch/internal/facts/warning"
	"stallwatch/internal/jsonscan"
)

// Format is one kind of file of one tool.
type Format struct {
	// Tool is the tool's name for people.
	Tool string
	// matches sees the start of the file's first record.
	matches func(first outline) bool
	// read takes one record, which is an object.
	read func(d *valueReader, into *File)
	// lines says that a record is usually one line of many.
	lines bool
	// split says that the tool writes rows and summary to separate files.
	split bool
}

var formats = []*Format{&sglang, &vllm, &aiperfRows, &genaiPerfRows, &nvidiaSummary, &guidellm, &llmperfRows, &llmperfSummary}

// outline is the keys of a record, and those of the objects directly in it as "outer.inner".
// The objects of an array count as the array's.
type outline map[string]bool

func (o outline) all(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return !o[key] })
}

func (o outline) any(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return o[key] })
}

// Recognise tells the format from the start of a file. It gives nil for any other file.
func Recognise(head []byte) *Format {
	// A file that runs are appended to may begin with a line that was cut short.
	const tries = 3
	d := &valueReader{jsonscan.StreamOf(head)}
	for range tries {
		d.Take('[')
		if d.Peek() != '{' {
			return nil
		}
		line := d.Line()
		first := outlineOf(d)
		if first["latency_s"] {
			return nil // it is a request row, which may have any other field too
		}
		for _, format := range formats {
			if format.matches(first) {
				return format
			}
		}
		if !d.Damaged() {
			return nil
		}
		d.Resume(line)
	}
	return nil
}

func outlineOf(d *valueReader) outline {
	keys := outline{}
	d.Object(func(outer string) {
		keys[outer] = true
		members := func() { d.Object(func(inner string) { keys[outer+"."+inner] = true }) }
		if d.Peek() == '[' {
			d.Array(members)
		} else {
			members()
		}
	})
	return keys
}

// File is what one result file holds.
type File struct {
	Runs   []*Run
	Faults warning.Faults
	format *Format
	line   int // where the record being read began
}

const (
	faultDamaged = "the JSON that starts here is damaged or cut short; from the damage to the next line that starts with { nothing was read"
	faultForeign = "skipped: the object is not like the file's other results"
)

// Read streams a file of this format. With an error it still returns the runs before it.
func (f *Format) Read(r io.Reader) (File, error) {
	d := &valueReader{jsonscan.NewStream(r)}
	file := File{format: f}
	readRecord := func() {
		d.Record(f.lines, func() {
			file.line = d.Line()
			f.read(d, &file)
		})
	}
	for d.Peek() != 0 {
		file.line = d.Line()
		if d.Peek() == '[' {
			d.Array(readRecord)
		} else {
			readRecord()
		}
		d.Take(',')
		if d.Damaged() {
			file.Faults.Add(file.line, faultDamaged)
			d.Resume(file.line)
		}
	}
	for _, run := range file.Runs {
		run.finish()
	}
	return file, d.Err()
}

func (f *File) newRun() *Run {
	f.Runs = append(f.Runs, &Run{Tool: f.format.Tool, Split: f.format.split})
	return f.Runs[len(f.Runs)-1]
}

// onlyRun is the run of a file whose records are requests.
func (f *File) onlyRun() *Run {
	if len(f.Runs) == 0 {
		f.newRun()
	}
	return f.Runs[0]
}

// Stem is a file's path less the endings by which a tool tells its summary from its rows.
func Stem(file string) string {
	for _, ending := range []string{".gz", ".json", ".jsonl", "_aiperf", "_genai_perf", "_summary", "_individual_responses", "_individual"} {
		file = strings.TrimSuffix(file, ending)
	}
	return file
}
