package benchtool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
)

const faultK6Value = "skipped: the request's duration is not a number"

// k6Points is the file of --out json. Each line declares a metric or gives one point of it.
var k6Points = Format{
	Tool: k6Summary.Tool, lines: true, split: true,
	matches: func(first outline) bool {
		return first.all("type", "metric") && (first.all("data.name", "data.contains") || first.all("data.time", "data.value", "data.tags"))
	},
	read: readK6Point,
}

// k6Point is one value of a metric. That of a request is recorded at its end.
type k6Point struct {
	metric, expected, status, scenario string
	value, end                         float64
}

func isK6Point(metric string) bool {
	return metric == k6Duration || metric == k6ActiveUsers || metric == k6AllUsers
}

func readK6Point(d *valueReader, into *fileBuilder) {
	var metric, kind string
	var data settings
	d.Object(func(key string) {
		switch key {
		case "metric":
			metric = d.text()
		case "type":
			kind = d.text()
		case "data":
			if metric == "" || isK6Point(metric) { // older releases name the metric last
				data = d.settings("time", "value", "tags.expected_response", "tags.status", "tags.scenario")
			}
		}
	})
	if d.Damaged() || kind != "Point" {
		return
	}
	into.addK6Point(k6Point{
		metric: metric, value: data.number("value"), end: parseDate(data["time"]),
		expected: data["tags.expected_response"], status: data["tags.status"], scenario: data["tags.scenario"],
	})
}

// failed goes by k6's own verdict, which a script may have set, and else by the status. That is 0 if no answer came.
func (p k6Point) failed() bool {
	if p.expected != "" {
		return !isTrue.MatchString(p.expected)
	}
	status := parseNumber(p.status)
	return status < 200 || status >= 400
}

// isTrue allows for a spreadsheet's TRUE.
var isTrue = regexp.MustCompile(`(?i)^true$`)

// k6Tally is what a file's points say of the whole run.
type k6Tally struct {
	virtualUsers
	hasUsers bool
	// scenario is that of the first request that has one.
	scenario     string
	hasScenarios bool
}

func (f *fileBuilder) addK6Point(p k6Point) {
	run := f.onlyRun()
	if run.k6 == nil {
		run.k6 = &k6Tally{}
	}
	t := run.k6
	switch p.metric {
	case k6ActiveUsers:
		if !t.hasUsers {
			t.hasUsers = true
			t.fewest = p.value
		}
		t.fewest = min(t.fewest, p.value)
		t.most = max(t.most, p.value)
	case k6AllUsers:
		t.available = max(t.available, p.value)
	case k6Duration:
		if math.IsNaN(p.value) {
			f.addFault(faultK6Value)
			return
		}
		t.scenario = cmp.Or(t.scenario, p.scenario)
		t.hasScenarios = t.hasScenarios || (p.scenario != "" && p.scenario != t.scenario)
		q := unknownRequest()
		q.latency = p.value * millisecond
		q.start = p.end - q.latency
		if p.failed() {
			q.outcome = parsed.Failed
		}
		run.add(q)
	}
}

func (t *k6Tally) finish(run *runBuilder) {
	t.stateLoad(run)
	if t.hasScenarios {
		run.Note("the requests of its k6 scenarios are pooled")
	}
}

var k6Header = regexp.MustCompile(`^"?metric_name"?([,;\t])"?timestamp"?[,;\t]"?metric_value"?[,;\t]`)

// ReadK6Table is the input.Reader of the file of k6's --out csv.
func ReadK6Table(_ context.Context, file *input.File, into *parsed.Part) error {
	m := k6Header.FindSubmatch(file.Text())
	if m == nil {
		return input.ErrNotMine
	}
	builder := &fileBuilder{format: &k6Points}
	err := readK6Table(file, rune(m[1][0]), builder)
	builder.onlyRun().IsSecondChoice = true
	keep(builder.finish(), file.Path, into)
	return err
}

// readK6Table takes a row from each line, so that an open quote cannot swallow the rest of the file.
func readK6Table(r io.Reader, separator rune, into *fileBuilder) error {
	const maxLine = 1 << 20
	const faultRow = "skipped: the row is damaged or cut short"
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	var header []string
	row := bufio.NewReader(nil) // which the CSV reader would otherwise make anew for each line
	for lines.Scan() {
		into.line++
		line := lines.Bytes()
		name, _, _ := bytes.Cut(line, []byte{byte(separator)})
		if header != nil && !isK6Point(string(bytes.Trim(name, `" `))) {
			continue
		}
		row.Reset(bytes.NewReader(line))
		table := csv.NewReader(row)
		table.Comma = separator
		cells, err := table.Read()
		switch {
		case errors.Is(err, io.EOF): // the line is blank
		case err != nil || (header != nil && len(cells) != len(header)):
			into.addFault(faultRow)
		case header == nil:
			header = cells
		default:
			into.addK6Point(k6Row(header, cells))
		}
	}
	return lines.Err()
}

func k6Row(header, cells []string) k6Point {
	cell := func(name string) string {
		if at := slices.Index(header, name); at >= 0 {
			return cells[at]
		}
		return ""
	}
	return k6Point{
		metric: cell("metric_name"), value: parseNumber(cell("metric_value")), end: preciseTime(cell("timestamp")),
		expected: cell("expected_response"), status: cell("status"), scenario: cell("scenario"),
	}
}

// preciseTime is a timestamp in seconds since the epoch. It is NaN for whole seconds, which are
// k6's default: requests would seem to come in bursts.
func preciseTime(text string) float64 {
	for _, perSecond := range []float64{1e3, 1e6, 1e9} {
		if seconds := epoch(parseNumber(text) / perSecond); seconds > 0 {
			return seconds
		}
	}
	if hasFraction.MatchString(text) {
		return parseDate(text)
	}
	return math.NaN()
}

var hasFraction = regexp.MustCompile(`:\d\d\.\d`)
