package benchtool

import (
	"io"
	"slices"

	"stallwatch/internal/bundle/parsed"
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
	read func(d *valueReader, into *fileBuilder)
	// lines says that a record is usually one line of many.
	lines bool
	// split says that the tool writes rows and summary to separate files.
	split bool
}

var formats = []*Format{
	&sglang, &vllm, &diffusion, &aiperfRows, &genaiPerfRows, &nvidiaSummary, &guidellm, &llmperfRows, &llmperfSummary,
	&evalscopeSummary, &evalscopePercentiles, &evalscopeArguments, &k6Summary, &k6Points,
}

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
		if benchRows.matches(first) {
			return &benchRows
		}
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

// Results is what one file holds.
type Results struct {
	Runs       []*parsed.Run
	Supplement *parsed.Supplement
	Faults     warning.Faults
}

// fileBuilder gathers a file's runs while it is being read.
type fileBuilder struct {
	format     *Format
	runs       []*runBuilder
	supplement *parsed.Supplement
	faults     warning.Faults
	line       int // where the record being read began
	// inArray says that the record being read is an element of an array.
	inArray bool
	// byLabels finds the runs of a format whose rows have labels.
	byLabels map[parsed.Labels]*runBuilder
}

const (
	faultDamaged = "the JSON that starts here is damaged or cut short; from the damage to the next line that starts with { nothing was read"
	faultForeign = "skipped: the object is not like the file's other results"
)

// Parse streams a file of this format. With an error it still returns the runs before it.
func (f *Format) Parse(r io.Reader) (Results, error) {
	d := &valueReader{jsonscan.NewStream(r)}
	file := &fileBuilder{format: f}
	readRecord := func() {
		d.Record(f.lines, func() {
			file.line = d.Line()
			f.read(d, file)
		})
	}
	for d.Peek() != 0 {
		file.line = d.Line()
		file.inArray = d.Peek() == '['
		if file.inArray {
			d.Array(readRecord)
		} else {
			readRecord()
		}
		d.Take(',')
		if d.Damaged() {
			file.addFault(faultDamaged)
			d.Resume(file.line)
		}
	}
	return file.finish(), d.Err()
}

func (f *fileBuilder) finish() Results {
	results := Results{Supplement: f.supplement, Faults: f.faults}
	for _, run := range f.runs {
		results.Runs = append(results.Runs, run.finish())
	}
	return results
}

// onlySupplement is that of a file which adds to another's run.
func (f *fileBuilder) onlySupplement() *parsed.Supplement {
	if f.supplement == nil {
		f.supplement = &parsed.Supplement{}
	}
	return f.supplement
}

// addFault names the line on which the current record began.
func (f *fileBuilder) addFault(message string) { f.faults.Add(f.line, message) }

func (f *fileBuilder) newRun() *runBuilder {
	run := &runBuilder{Run: parsed.Run{Tool: f.format.Tool, Split: f.format.split}}
	f.runs = append(f.runs, run)
	return run
}

// onlyRun is the run of a file whose records are requests.
func (f *fileBuilder) onlyRun() *runBuilder {
	if len(f.runs) == 0 {
		return f.newRun()
	}
	return f.runs[0]
}
