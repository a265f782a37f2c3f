// Package bundle reads an uploaded archive or a folder, and joins what the readers found into facts.
//
// Each file is read on its own, in any order, by one of readers. What depends on several
// files, such as labels, copies and the owner of a log, is settled afterwards, in join.
package bundle

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/filelabel"
)

// Options say how to read a bundle.
type Options struct {
	// Attachments asks for the bulky parts too: the stage extract, timelines and whole profiles.
	Attachments bool
	// Baseline is the deployment that the user compares with. A folder such as run1 names a deployment only if it is that.
	Baseline string
	// Labels follow those of the bundle's stallwatch.json. One that names no file is an Invalid error.
	Labels []filelabel.Label
	// Nsys is the program that converts a .nsys-rep. By default it is looked for on the PATH.
	Nsys string
	// DurationColumn names the durations of manifests, if they do not have a usual name.
	DurationColumn string
	// TempDir takes the files that cannot be streamed, each up to MaxSpill bytes. Both have defaults.
	TempDir  string
	MaxSpill int64
	// Container bounds the walk. MaxLine, of a request row in bytes, and MaxGroups have defaults.
	Container          archive.Limits
	MaxLine, MaxGroups int
}

func (o Options) forReaders() input.Options {
	return input.Options{
		Attachments:    o.Attachments,
		Nsys:           o.Nsys,
		DurationColumn: o.DurationColumn,
		MaxLine:        o.MaxLine,
		TempDir:        o.TempDir,
		MaxSpill:       o.MaxSpill,
	}
}

// Collect reads a bundle. A fault of the bundle's own has the code Unusable, and a passed limit OverLimit.
func Collect(ctx context.Context, source archive.Source, options Options) (*facts.Analysis, error) {
	c := &collector{Options: options, manifests: manifestSets{}}
	source.Limits = options.Container
	source.OnDamage = func(reason string) { c.damage = cmp.Or(c.damage, reason) }
	skipped, err := archive.Walk(ctx, source, func(from archive.Entry) error { return c.visit(ctx, from) })
	if err != nil {
		return nil, err
	}
	// Entries arrive in any order; the same name may even come twice.
	slices.SortFunc(c.entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Size, b.Size))
	})
	return c.join(source, skipped)
}

// entry is what is kept of one file until all have been read.
type entry struct {
	parsed.Part
	modified time.Time
	// traceSummary takes the place of the part's Trace, whose events are too many to keep.
	traceSummary *traceSummary
}

// collector gathers the entries of one bundle, from several goroutines.
type collector struct {
	Options
	mutex     sync.Mutex
	entries   []*entry
	manifests manifestSets
	damage    string // the first that the archive showed
}

func (c *collector) visit(ctx context.Context, from archive.Entry) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("reading %s: %v", from.Path, cause)
		}
	}()
	e := &entry{modified: from.Modified}
	e.File = facts.File{Path: from.Path, Size: from.Size, Kind: facts.KindOther}
	err = readEntry(ctx, from, c.forReaders(), &e.Part)
	if input.IsFatal(err) {
		return err
	}
	if err != nil {
		e.warnOfDamage(err)
	}
	if e.Kind == facts.KindOutput {
		return nil
	}
	return c.keep(e)
}

func (e *entry) warnOfDamage(err error) {
	kept := ""
	if e.Records > 0 || (e.Trace != nil && e.Trace.Recording != nil) {
		kept = "; what came before that was read"
	}
	e.Warn("the file %s%s", archive.Explain(err), kept)
}

// keep adds an entry. Traces and manifests are reduced at once, since a bundle may have thousands of either.
func (c *collector) keep(e *entry) error {
	if e.Trace != nil {
		if err := e.summariseTrace(c.Attachments); err != nil {
			return err
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if e.Manifest != nil {
		if err := c.manifests.add(e.Path, e.Manifest); err != nil {
			return err
		}
		e.Manifest = nil
	}
	c.entries = append(c.entries, e)
	return nil
}

// allFolders lists the path of every folder, in any order.
func (c *collector) allFolders() []string {
	folders := map[string]bool{}
	for _, e := range c.entries {
		for folder := path.Dir(e.Path); folder != "." && !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return slices.Collect(maps.Keys(folders))
}
