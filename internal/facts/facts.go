// Package facts holds what is stored about a bundle: a small, versioned summary, from
// which alone a report is computed. It has types only; package bundle fills them in.
package facts

import (
	"encoding/json"

	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/facts/warning"
)

// Version is the format of stored facts. Raise it when older ones would be misread.
// Version 1 has no conditions, repeats or sources, and reads as a bundle that states none.
const Version = 2

// VersionWithLabels is the first whose Settings have the bundle's labels.
const VersionWithLabels = 2

// Facts are all that is kept of a bundle for its report. Their size follows
// its labels and files, never its rows.
type Facts struct {
	Version      int               `json:"version"`
	Deployments  []Deployment      `json:"deployments"`      // by name
	Groups       []Group           `json:"groups"`           // by deployment, then scenario
	Sources      []Source          `json:"sources,omitzero"` // by path; a large bundle lists only some
	Stages       []Stage           `json:"stages"`
	Traces       []Trace           `json:"traces"` // by path
	Kernels      []Kernels         `json:"kernels"`
	Operators    []Operators       `json:"operators,omitzero"`
	Telemetry    []Telemetry       `json:"telemetry"`
	Loads        []Load            `json:"loads"`
	HostLoads    []HostLoad        `json:"host_loads,omitzero"`
	Manifests    []Manifest        `json:"manifests"`
	Calibrations []Calibration     `json:"calibrations"`
	Files        []File            `json:"files"` // by path; a large bundle lists only some
	FileCount    int               `json:"file_count"`
	Warnings     []warning.Warning `json:"warnings"`
	// Settings are those of the bundle's stallwatch.json, with the labels that were added since.
	Settings Settings `json:"settings,omitzero"`
	// Began is when its first request was sent, in seconds since the epoch, or 0 if no file tells.
	Began float64 `json:"began,omitzero"`
	// Warmup also counts the rows of groups that have no others.
	Warmup int `json:"warmup"`
	// SourceCount counts the sources that are not listed too.
	SourceCount int `json:"source_count,omitzero"`
	// SilentFolders are named for a P-number that has no request anywhere in the bundle.
	SilentFolders []string `json:"silent_folders,omitzero"`
	// ArchiveDamage says why files may be missing from the archive. It follows the archive's name, as a warning does.
	ArchiveDamage string `json:"archive_damage,omitzero"`
	// StageRecords counts the lines of the stage extract.
	StageRecords int `json:"stage_records"`
}

// Analysis is the facts, with the bulky parts that are stored apart from them.
type Analysis struct {
	Facts
	// Attachments are gzipped, by name.
	Attachments map[string][]byte
}

// Settings are what a bundle's stallwatch.json says about it. Each field is optional.
type Settings struct {
	Name string            `json:"name,omitempty"`
	Tags map[string]string `json:"tags,omitempty"`
	// Baseline is the deployment to compare with, unless a reader chooses another.
	Baseline string `json:"baseline,omitempty"`
	// StatedBaseline is the name that was given for it, which may be a P-number, or one that a label has since replaced.
	StatedBaseline string            `json:"stated_baseline,omitempty"`
	Labels         []filelabel.Label `json:"labels,omitempty"`
}

// File is the stallwatch.json that gives the same facts again, when it is packed with their bundle.
func (s Settings) File() ([]byte, error) {
	s.Baseline = s.StatedBaseline
	s.StatedBaseline = ""
	content, err := json.MarshalIndent(s, "", "  ")
	return append(content, '\n'), err
}
