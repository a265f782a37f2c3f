package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"go.yaml.in/yaml/v3"

	"stallwatch/gpuagent/bench/plan"
	"stallwatch/internal/bundle/benchfile"
)

const (
	// Analysis and upload pass over names that start with "._", so a kill leaves nothing half-written in their sight.
	scratchName = "._unfinished"
	lockName    = "._lock"

	planName       = "plan.yaml"
	stepName       = "step.yaml"
	unmeasuredName = "unmeasured.yaml"
	recordsDir     = "record"
	serversDir     = "servers"
)

// folder is the bundle. Each step is put together in a scratch folder, and then moved in whole.
type folder struct {
	path string
	plan *plan.Plan
}

// stepRecord is what the bundle says of a step.
type stepRecord struct {
	// Complete is false if the step was cut short. It then has what was measured, until it is redone.
	Complete bool     `yaml:"complete"`
	Plan     string   `yaml:"plan_fingerprint"`
	Seconds  float64  `yaml:"seconds"`
	Warnings []string `yaml:"warnings,omitempty"`
	Totals   []Total  `yaml:"totals,omitempty"`
}

// Total adds up the requests that the agent measured itself, for one phase and scenario.
type Total struct {
	Deployment string `yaml:"deployment"`
	Scenario   string `yaml:"scenario"`
	Completed  int    `yaml:"completed"`
	Failed     int    `yaml:"failed"`
	// Latency and Client are sums over the completed ones.
	Latency float64 `yaml:"latency_sum_s"`
	Client  float64 `yaml:"client_sum_s"`
}

// addTotal adds to the entry with the same labels, or starts one.
func addTotal(totals []Total, more Total) []Total {
	at := slices.IndexFunc(totals, func(t Total) bool { return t.Deployment == more.Deployment && t.Scenario == more.Scenario })
	if at < 0 {
		return append(totals, more)
	}
	totals[at].Completed += more.Completed
	totals[at].Failed += more.Failed
	totals[at].Latency += more.Latency
	totals[at].Client += more.Client
	return totals
}

func (f folder) join(names ...string) string {
	return filepath.Join(append([]string{f.path}, names...)...)
}

func (f folder) instanceFolder(index int) string {
	return f.join(serversDir, fmt.Sprint("instance", index))
}

// steps reads the record of each step that the folder has, by the step's folder. It refuses a folder of other files or another plan.
func (f folder) steps() (map[string]stepRecord, error) {
	entries, err := os.ReadDir(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	_, err = os.Stat(f.join(lockName))
	kept, _ := os.ReadFile(f.join(recordsDir, planName)) // a copy of the bundle may lack the lock
	if len(entries) > 0 && err != nil && !strings.HasPrefix(string(kept), benchfile.Record) {
		return nil, fmt.Errorf("%s has files that gpuagent bench did not write; give --out a new or empty folder", f.path)
	}
	records := map[string]stepRecord{}
	for _, pattern := range []string{"P*/*/" + stepName, "P*/*/*/" + stepName} {
		names, _ := fs.Glob(os.DirFS(f.path), pattern) // the pattern is sound
		for _, name := range names {
			var record stepRecord
			text, err := os.ReadFile(f.join(name))
			if err == nil {
				err = yaml.Unmarshal(text, &record)
			}
			if err != nil || record.Plan == "" {
				return nil, fmt.Errorf("%s is damaged; remove its folder to have that step run again", f.join(name))
			}
			if record.Plan != f.plan.Fingerprint {
				return nil, fmt.Errorf("%s was measured with another plan, which is in its %s/%s; give --out a new folder", f.path, recordsDir, planName)
			}
			records[filepath.Dir(name)] = record
		}
	}
	return records, nil
}

// open makes the folder this process's own until release is called.
func (f folder) open() (records map[string]stepRecord, release func(), err error) {
	if _, err := f.steps(); err != nil {
		return nil, nil, err
	}
	if err := os.MkdirAll(f.path, 0o777); err != nil {
		return nil, nil, err
	}
	lock := flock.New(f.join(lockName))
	// Some shared file systems have no locks, which is no reason not to measure.
	if isOurs, err := lock.TryLock(); err == nil && !isOurs {
		return nil, nil, fmt.Errorf("another gpuagent bench is writing to %s", f.path)
	}
	release = func() {
		os.RemoveAll(f.join(scratchName))
		lock.Close()
	}
	records, err = f.steps()
	if err == nil {
		err = f.tidy()
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return records, release, nil
}

// tidy does what a run that was killed could not.
func (f folder) tidy() error {
	err := errors.Join(os.RemoveAll(f.join(scratchName)), os.MkdirAll(f.join(scratchName), 0o777))
	logs, _ := fs.Glob(os.DirFS(f.path), serversDir+"/*/server.log")
	for _, log := range logs {
		err = errors.Join(err, f.plan.Secrets.Scrub(f.join(log)))
	}
	return err
}

// scratch makes a new folder that is no part of the bundle.
func (f folder) scratch() (string, error) {
	path, err := os.MkdirTemp(f.join(scratchName), "")
	if err != nil {
		return "", err
	}
	// MkdirTemp's own is private, which the bundle's folders should not be.
	path = filepath.Join(path, "files")
	return path, os.Mkdir(path, 0o777)
}

// keep moves a step's files into the bundle, in place of any earlier attempt's.
func (f folder) keep(s step, files string, record stepRecord) error {
	record.Plan = f.plan.Fingerprint
	if err := writeRecord(filepath.Join(files, stepName), s.String(), record); err != nil {
		return err
	}
	place := f.join(s.folder())
	if err := os.MkdirAll(filepath.Dir(place), 0o777); err != nil {
		return err
	}
	earlier := filepath.Join(filepath.Dir(files), "earlier")
	if err := os.Rename(place, earlier); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(os.Rename(files, place), os.RemoveAll(filepath.Dir(files)))
}

func writeRecord(path, what string, record any) error {
	text, err := yaml.Marshal(record)
	if err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(nil, "%s %s\n%s", benchfile.Record, what, text), 0o666)
}

// writeSettings names the report, and the scenario of each tool's files, which would otherwise be named after the file.
func (f folder) writeSettings(records map[string]stepRecord) error {
	type label struct {
		Path     string `json:"path"`
		Scenario string `json:"scenario"`
	}
	var settings struct {
		Name   string            `json:"name,omitempty"`
		Tags   map[string]string `json:"tags"`
		Labels []label           `json:"labels,omitempty"`
	}
	settings.Name = f.plan.Name
	host, _ := os.Hostname() // a tag with no value is ignored
	settings.Tags = map[string]string{"host": host}
	for _, s := range schedule(f.plan) {
		for _, scenario := range s.work {
			// A label that matches no file gets a warning, so each is added with its first step.
			l := label{"P*/*/" + scenario.Name, scenario.Name}
			if scenario.IsTool() && records[s.folder()].Complete && !slices.Contains(settings.Labels, l) {
				settings.Labels = append(settings.Labels, l)
			}
		}
	}
	text, err := json.MarshalIndent(settings, "", "  ")
	if err != nil {
		return err
	}
	draft := f.join(scratchName, "stallwatch.json")
	if err := os.WriteFile(draft, append(text, '\n'), 0o666); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, f.join("stallwatch.json")), f.markUnmeasured(records))
}

// markUnmeasured gives each phase that has no step yet a folder with no requests. A report tells of those, and a gate does not pass with one.
func (f folder) markUnmeasured(records map[string]stepRecord) (err error) {
	isMeasured := map[string]bool{}
	for _, s := range schedule(f.plan) {
		_, isKept := records[s.folder()]
		isMeasured[s.deployment] = isMeasured[s.deployment] || isKept
	}
	for deployment, is := range isMeasured {
		mark := f.join(deployment, unmeasuredName)
		if is {
			err = errors.Join(err, os.RemoveAll(mark))
		} else {
			err = errors.Join(err, os.MkdirAll(f.join(deployment), 0o777), writeRecord(mark, deployment, map[string]bool{"measured": false}))
		}
	}
	return err
}

// filesUnder gives the size of each regular file, by its path relative to a folder.
func filesUnder(root string) map[string]int64 {
	sizes := map[string]int64{}
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil { // a server may remove a file at any time
			sizes[name] = info.Size()
		}
		return nil
	})
	return sizes
}
