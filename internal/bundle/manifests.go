package bundle

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"

	"stallwatch/internal/bundle/read/manifest"
	"stallwatch/internal/bundle/sniff"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/durations"
	"stallwatch/internal/fault"
)

// maxManifests bounds the sets that are kept. Each takes up to a few megabytes while it is read.
const maxManifests = 100

type manifestSet struct {
	facts.Manifest
	counter durations.Counter
}

var (
	// A number makes a shard only in the usual spellings: train-clean-100 and train-clean-360 are two sets.
	shardNumber = regexp.MustCompile(`(?i)\d+-of-\d+|(part[-_.]?)\d+[-\w]*|((?:shard|chunk|manifest|data)[-_.]?)\d+|(^|[-_.])0\d{2,}|^\d+(\.)`)
	datasetDir  = regexp.MustCompile(`^.*?\.parquet/`)
)

// setName is what a manifest's shards have in common.
func setName(file string) string {
	if dataset := datasetDir.FindString(file); dataset != "" {
		return dataset + "*"
	}
	folder, name := path.Split(file)
	return folder + shardNumber.ReplaceAllString(name, "${1}${2}${3}*${4}")
}

func (c *collector) readManifest(ctx context.Context, e *entry, from sniff.File) (err error) {
	var file *manifest.File
	if e.Kind == facts.KindParquet {
		err = c.onDisk(from, "manifest.parquet", func(stored, _ string) (err error) {
			const perRow = 8 // a few bytes of Parquet can stand for billions of rows
			if err := from.Expands(perRow * min(manifest.ParquetRows(stored), 1<<50)); err != nil {
				return err
			}
			file, err = manifest.ReadParquet(ctx, stored, c.DurationColumn)
			return err
		})
		if err != nil {
			return err // row groups are read in parallel, so there is no "before the damage"
		}
	} else {
		file, err = from.Layout.Read(from)
	}
	e.Records, e.warnings = file.Rows(), file.Faults.Warnings(e.Path)
	switch {
	case file.Column == "":
		e.warn("%s", c.noColumn(file.Columns))
	case e.Records == 0:
		e.warn("the manifest has no rows; its columns are %s", manifest.ListColumns(file.Columns))
	default:
		e.Kind = facts.KindManifest
		return cmp.Or(c.addToSet(e, file), err)
	}
	return err
}

func (c *collector) noColumn(columns []string) string {
	return "has no column " + cmp.Or(c.DurationColumn, "of durations") + "; its columns are " + manifest.ListColumns(columns) + ". Name one with --duration-column"
}

func (c *collector) addToSet(e *entry, file *manifest.File) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	name := setName(e.Path)
	set := c.manifests[name]
	switch {
	case set != nil:
		set.Path, set.Column = name, min(set.Column, file.Column)
	case len(c.manifests) == maxManifests:
		return ourError{fault.New(fault.Unusable, "it has more than 100 manifests that are not shards of one another")}
	default:
		set = &manifestSet{Manifest: facts.Manifest{Path: e.Path, Column: file.Column}}
		c.manifests[name] = set
	}
	set.Shards++
	set.counter.Merge(&file.Counter)
	return nil
}

func readCalibration(e *entry, content io.Reader) error {
	const maxSize = 1 << 20
	var calibration facts.Calibration
	if err := json.NewDecoder(io.LimitReader(content, maxSize)).Decode(&calibration); err != nil {
		return err
	}
	calibration.Path, e.calibration, e.Records = e.Path, &calibration, len(calibration.Buckets)
	return nil
}

func (a *analysis) addManifests(sets map[string]*manifestSet, entries []*entry) {
	for _, set := range slices.SortedFunc(maps.Values(sets), func(x, y *manifestSet) int { return cmp.Compare(x.Path, y.Path) }) {
		set.Durations = set.counter.Pack()
		a.Manifests = append(a.Manifests, set.Manifest)
	}
	for _, e := range entries {
		if e.calibration != nil {
			a.Calibrations = append(a.Calibrations, *e.calibration)
		}
	}
}
