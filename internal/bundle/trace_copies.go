package bundle

import (
	"path"
	"slices"
	"strings"

	"stallwatch/internal/bundle/nsysrep"
	"stallwatch/internal/facts"
	"stallwatch/internal/gpu"
)

// leaveOutTrace keeps a trace in the list, without its figures and warnings.
func (e *entry) leaveOutTrace() {
	t := e.traceSummary
	e.traceSummary = &traceSummary{Trace: facts.Trace{Path: t.Path, Kind: t.Kind, Owner: t.Owner, Instance: t.Instance, Idle: t.Idle, IsCopy: true}}
	e.Warnings = nil
}

// deviceMark is the same for two readings of one device's recording.
type deviceMark struct {
	gpu.Times
	start   int64
	kernels int
}

func (e *entry) deviceMarks() (all []deviceMark) {
	for _, d := range e.traceSummary.Devices {
		all = append(all, deviceMark{d.Times, d.Start, d.KernelCount})
	}
	return all
}

// chooseReportOrExport lets one of an Nsight report and the export of its name count. That is the export, unless it is of another recording.
func chooseReportOrExport(entries []*entry) {
	stem := func(file string) string {
		file = strings.TrimSuffix(file, ".gz")
		return strings.TrimSuffix(file, path.Ext(file))
	}
	exports := map[string]*entry{}
	for _, e := range entries {
		if e.Kind == facts.KindNsysExport && e.traceSummary.Opened {
			exports[stem(e.Path)] = e
		}
	}
	for _, report := range entries {
		export := exports[stem(report.Path)]
		if report.Kind != facts.KindNsysReport || export == nil {
			continue
		}
		switch isOpened := report.traceSummary.Opened; {
		case isOpened && !slices.Equal(report.deviceMarks(), export.deviceMarks()):
			export.leaveOutTrace()
			export.Warn("is left out: it is not an export of %s as that is now, which was read instead", path.Base(report.Path))
		case !isOpened && nsysrep.IsOutdated(export.modified, report.modified):
			export.traceSummary.Outdated = true
			export.Warn("is older than %s, so its figures may be those of an earlier recording; export that again", path.Base(report.Path))
		default:
			report.leaveOutTrace()
		}
	}
}

// leaveOutMergedCopies counts each rank once, where a trace was merged from others of the same owner.
// The ranks' own files are kept if they are all there, since they say which rank each is.
func leaveOutMergedCopies(traced []*entry) {
	type key struct {
		facts.Owner
		deviceMark
	}
	singles := map[key][]*entry{}
	for _, e := range traced {
		if marks := e.deviceMarks(); len(marks) == 1 && !e.traceSummary.isMerged {
			at := key{e.traceSummary.Owner, marks[0]}
			singles[at] = append(singles[at], e)
		}
	}
	for _, merged := range traced {
		marks := merged.deviceMarks()
		if len(marks) < 2 && !merged.traceSummary.isMerged {
			continue
		}
		var parts []*entry
		for _, device := range marks {
			copies := singles[key{merged.traceSummary.Owner, device}]
			at := slices.IndexFunc(copies, func(e *entry) bool { return !slices.Contains(parts, e) && areNear(e.Path, merged.Path) })
			if at >= 0 {
				parts = append(parts, copies[at])
			}
		}
		if len(parts) > 0 && len(parts) == len(marks) {
			merged.leaveOutTrace()
			merged.Warn("is left out: it was merged from %s and the other ranks' own traces, which count", parts[0].Path)
			continue
		}
		for _, part := range parts {
			part.leaveOutTrace()
			part.Warn("is left out: %s has the same work, with that of other ranks", merged.Path)
		}
	}
}

// areNear reports whether one file is in the other's folder, or under it.
func areNear(a, b string) bool {
	folderA, _ := path.Split(a)
	folderB, _ := path.Split(b)
	return strings.HasPrefix(folderA, folderB) || strings.HasPrefix(folderB, folderA)
}
