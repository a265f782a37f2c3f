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
)

// Format is one kind of file of one tool.
type Format struct {
	// Tool is the tool's name for people.
	Tool string
	// matches sees the start of the file's first record.
	matches func(first outline) bool
	// read takes one record, which is an object.
	read func(d *decoder, into *File)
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
	d := &decoder{buffer: head, err: io.EOF, line: 1}
	for range tries {
		if d.take('['); d.peek() != '{' {
			break
		}
		line, first := d.line, outlineOf(d)
		if first["latency_s"] {
			break // request rows may have any other field too
		}
		if at := slices.IndexFunc(formats, func(f *Format) bool { return f.matches(first) }); at >= 0 {
			return formats[at]
		}
		if !d.bad {
			break
		}
		d.resume(line)
	}
	return nil
}

func outlineOf(d *decoder) outline {
	keys := outline{}
	d.object(func(outer string) {
		keys[outer] = true
		members := func() { d.object(func(inner string) { keys[outer+"."+inner] = true }) }
		if d.peek() == '[' {
			d.array(members)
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
	d, file := newDecoder(r), File{format: f}
	record := func() {
		if d.peek() != '{' {
			d.bad = true
		}
		if file.line = d.line; f.lines {
			d.oneLine = d.line
		}
		f.read(d, &file)
		d.oneLine = 0
	}
	for d.peek() != 0 {
		if file.line = d.line; d.peek() == '[' {
			d.array(record)
		} else {
			record()
		}
		if d.take(','); d.bad {
			file.Faults.Add(file.line, faultDamaged)
			d.resume(file.line)
		}
	}
	for _, run := range file.Runs {
		run.finish()
	}
	return file, d.failure()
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
