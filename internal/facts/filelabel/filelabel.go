// Package filelabel defines a label: what a person says some files of a bundle are,
// in its stallwatch.json, on its report's page, or through the API.
package filelabel

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"stallwatch/internal/fault"
)

const (
	// MaxCount is how many labels a bundle can have.
	MaxCount = 1000
	// MaxSize is the bytes of the stallwatch.json that holds them.
	MaxSize = 1 << 20

	// These are in characters.
	maxName = 200
	maxPath = 4096

	maxLoad = 1e9
)

// ErrTooMany refuses labels that pass MaxCount or MaxSize.
var ErrTooMany = fault.New(fault.OverLimit, "a report can have 1,000 labels, and 1 MiB of them, with those of its bundle's stallwatch.json")

// Fields are the keys of a label's JSON, and the names in its form.
var Fields = []string{"path", "part", "deployment", "scenario", "instance", "repeat", "model", "concurrency", "rate", "leave_out", "overrides"}

// Label says what the files under Path are.
type Label struct {
	// Path is a file, a folder or a pattern.
	Path string `json:"path"`
	// Part picks one of a file's runs, or of its sets of rows with the same names. It counts from 1, and 0 is all of them.
	Part int `json:"part,omitzero"`
	Statement
	// Overrides lets the names replace those that rows give themselves. Without it they only fill gaps.
	Overrides bool `json:"overrides,omitzero"`
}

// Statement is what labels say. A field that they do not speak of is zero.
type Statement struct {
	Deployment string `json:"deployment,omitzero"`
	Scenario   string `json:"scenario,omitzero"`
	Instance   string `json:"instance,omitzero"`
	Repeat     string `json:"repeat,omitzero"`
	Model      string `json:"model,omitzero"`
	// A Concurrency or Rate of 0 is unlimited.
	Concurrency *float64 `json:"concurrency,omitzero"`
	Rate        *float64 `json:"rate,omitzero"`
	// LeaveOut is false only to undo an earlier label.
	LeaveOut *bool `json:"leave_out,omitzero"`
}

// Over lays a statement over an earlier one, field by field.
func (s Statement) Over(earlier Statement) Statement {
	return Statement{
		Deployment:  cmp.Or(s.Deployment, earlier.Deployment),
		Scenario:    cmp.Or(s.Scenario, earlier.Scenario),
		Instance:    cmp.Or(s.Instance, earlier.Instance),
		Repeat:      cmp.Or(s.Repeat, earlier.Repeat),
		Model:       cmp.Or(s.Model, earlier.Model),
		Concurrency: cmp.Or(s.Concurrency, earlier.Concurrency),
		Rate:        cmp.Or(s.Rate, earlier.Rate),
		LeaveOut:    cmp.Or(s.LeaveOut, earlier.LeaveOut),
	}
}

// HasNames reports whether it gives any of the names that rows can give themselves.
func (s Statement) HasNames() bool {
	return cmp.Or(s.Deployment, s.Scenario, s.Instance, s.Repeat) != ""
}

// LeavesOut reports whether the files do not count.
func (s Statement) LeavesOut() bool { return s.LeaveOut != nil && *s.LeaveOut }

// String is the label as JSON. Labels that say the same have the same string.
func (l Label) String() string {
	text, _ := json.Marshal(l) // Set lets in no number that JSON lacks
	return string(text)
}

// Key names a label in an address.
func (l Label) Key() string {
	sum := sha256.Sum256([]byte(l.String()))
	return hex.EncodeToString(sum[:12])
}

// GobEncode uses JSON, since gob would turn a pointer to 0 or to false into nil.
func (l Label) GobEncode() ([]byte, error) { return json.Marshal(l) }

// GobDecode reads what GobEncode wrote.
func (l *Label) GobDecode(content []byte) error { return json.Unmarshal(content, l) }

// Set reads one of the Fields from text. An empty text says nothing. An error names the field.
func (l *Label) Set(field, text string) (err error) {
	if field != "path" { // a file's name may end in a space
		text = strings.TrimSpace(text)
	}
	switch field {
	case "path":
		l.Path, err = parseText(field, text, maxPath)
	case "part":
		l.Part, err = parsePart(text)
	case "deployment":
		l.Deployment, err = parseText(field, text, maxName)
	case "scenario":
		l.Scenario, err = parseText(field, text, maxName)
	case "instance":
		l.Instance, err = parseText(field, text, maxName)
	case "repeat":
		l.Repeat, err = parseText(field, text, maxName)
	case "model":
		l.Model, err = parseText(field, text, maxName)
	case "concurrency":
		l.Concurrency, err = parseLoad(field, text)
	case "rate":
		l.Rate, err = parseLoad(field, text)
	case "leave_out":
		l.LeaveOut, err = parseFlag(field, text)
	case "overrides":
		var flag *bool
		flag, err = parseFlag(field, text)
		l.Overrides = flag != nil && *flag
	default:
		err = fault.InField(field, "the fields are %s", strings.Join(Fields, ", "))
	}
	return err
}

// Check refuses a label that picks no files, or says nothing of them.
func (l Label) Check() error {
	switch {
	case strings.TrimSpace(l.Path) == "":
		return fault.InField("path", "a label needs a path")
	case l.Statement == Statement{}:
		return fault.New(fault.Invalid, "a label must say something of its files, such as their deployment")
	}
	return nil
}

func parseText(field, text string, limit int) (string, error) {
	if utf8.RuneCountInString(text) > limit {
		return "", fault.InField(field, "%s can have %d characters", field, limit)
	}
	return strings.ToValidUTF8(text, "\uFFFD"), nil
}

func parsePart(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	part, err := strconv.Atoi(text)
	if err != nil || part < 1 {
		return 0, fault.InField("part", "part must be a whole number from 1")
	}
	return part, nil
}

func parseLoad(field, text string) (*float64, error) {
	if text == "" {
		return nil, nil
	}
	load, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil && (load == 0 || math.IsInf(load, 1)): // the tools call an unlimited rate "inf"
		return new(0.0), nil
	case err == nil && load > 0 && load <= maxLoad:
		return &load, nil
	}
	return nil, fault.InField(field, "%s must be a positive number, or 0 for unlimited", field)
}

func parseFlag(field, text string) (*bool, error) {
	if text == "" {
		return nil, nil
	}
	flag, err := strconv.ParseBool(text)
	if err != nil {
		return nil, fault.InField(field, "%s must be true or false", field)
	}
	return &flag, nil
}
