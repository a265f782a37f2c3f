package bundle

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/fault"
)

// bundleSettings is the stallwatch.json that applies to a bundle, with any labels that were added since.
type bundleSettings struct {
	facts.Settings
	// file is nil if the bundle has none.
	file *entry
	// labelsOf has the labels of each file, in their order.
	labelsOf map[*entry][]*filelabel.Label
}

// findSettings takes the file at the bundle's top, or in the one folder that holds everything else.
// The added labels follow its own. One of those that names nothing is an error, since its author is waiting.
func findSettings(entries []*entry, added []filelabel.Label) (bundleSettings, error) {
	found := bundleSettings{labelsOf: map[*entry][]*filelabel.Label{}}
	home := ""
	for _, e := range entries {
		if e.Settings == nil {
			continue
		}
		folder, _ := path.Split(e.Path)
		// The entries are sorted by path, so the first and the last speak for all.
		switch {
		case !strings.HasPrefix(entries[0].Path, folder) || !strings.HasPrefix(entries[len(entries)-1].Path, folder):
			e.Warn("was ignored: it counts only at the top of the bundle")
		case found.file != nil:
			e.Warn("was ignored: the bundle has it twice")
		default:
			found.Settings = *e.Settings
			found.file = e
			home = folder
		}
	}
	if len(found.Labels)+len(added) == 0 {
		return found, nil
	}
	index := newFileIndex(entries)
	for _, l := range found.Labels {
		files, _ := index.find(l.Path, home)
		if err := found.attach(l, files); err != nil {
			found.file.Warn("%v", err)
		}
	}
	if found.file == nil && len(index.tops) > 1 {
		home = index.tops[1] // where its owner would put the file: in the folder that was packed
	}
	for _, l := range added {
		files, fullPath := index.find(l.Path, "")
		if err := found.attach(l, files); err != nil {
			return found, err
		}
		l.Path = index.relative(fullPath, home)
		found.Labels = append(found.Labels, l)
	}
	return found, nil
}

// attach gives a label to the files that its path names.
func (s bundleSettings) attach(l filelabel.Label, files []*entry) error {
	if len(files) == 0 {
		return fault.InField("path", "the label's path %q matches no file", l.Path)
	}
	if !slices.ContainsFunc(files, func(e *entry) bool { return l.Part <= len(e.Series)+len(e.Runs) }) {
		return fault.InField("part", "the label's path %q matches no file with a part %d", l.Path, l.Part)
	}
	for _, e := range files {
		s.labelsOf[e] = append(s.labelsOf[e], &l)
	}
	return nil
}

// stated is what the labels say of one part of a file, whose rows name themselves as own does.
// A file that has no requests has only the part 0.
func (s bundleSettings) stated(file *entry, part int, own parsed.Labels) filelabel.Statement {
	var all filelabel.Statement
	for _, l := range s.labelsOf[file] {
		switch {
		case l.Part != 0 && l.Part != part:
		case l.Overrides:
			all = l.Over(all)
		default:
			all = withoutOwnNames(l.Statement, own).Over(all)
		}
	}
	return all
}

func withoutOwnNames(s filelabel.Statement, own parsed.Labels) filelabel.Statement {
	unless := func(ownName, name string) string {
		if ownName != "" {
			return ""
		}
		return name
	}
	s.Deployment = unless(own.Deployment, s.Deployment)
	s.Scenario = unless(own.Scenario, s.Scenario)
	s.Instance = unless(own.Instance, s.Instance)
	s.Repeat = unless(own.Repeat, s.Repeat)
	return s
}

// label numbers the sets of each file, and gives each what the labels say of it.
func (s bundleSettings) label(sets []*requestSet) {
	partsOf := map[*entry]int{}
	for _, set := range sets {
		partsOf[set.file]++
		set.stated = s.stated(set.file, partsOf[set.file], set.Labels)
		if len(set.file.Series)+len(set.file.Runs) > 1 {
			set.part = partsOf[set.file]
		}
	}
}

// counting returns the entries that no label leaves out.
func (s bundleSettings) counting(entries []*entry) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return s.stated(e, 0, parsed.Labels{}).LeavesOut() })
}

// restate replaces those of a file's conditions that labels give.
func restate(c facts.Conditions, stated filelabel.Statement) facts.Conditions {
	if stated.Model != "" {
		c.Work.Model = stated.Model
	}
	if stated.Concurrency != nil {
		c.Demand.Stated = true
		c.Demand.Concurrency = *stated.Concurrency
	}
	if stated.Rate != nil {
		c.Demand.Stated = true
		c.Demand.Rate = *stated.Rate
	}
	return c
}

// addSettings keeps the baseline under its deployment's full name, or not at all. The one that was chosen for
// this reading is kept only if it made a name of a folder such as run1: the report cannot be had again without it.
func (a *analysis) addSettings(s bundleSettings, chosen string, sets []*requestSet) {
	a.Settings = facts.Settings{Name: s.Name, Tags: maps.Clone(s.Tags), Labels: s.Labels, StatedBaseline: s.Baseline}
	if chosen != "" && slices.ContainsFunc(sets, func(set *requestSet) bool { return set.path.numbersAreNames }) {
		a.Settings.StatedBaseline = chosen
	}
	stated := a.Settings.StatedBaseline
	if stated == "" {
		return
	}
	a.Settings.Baseline = cmp.Or(a.deploymentCalled(stated), a.deploymentCalled(s.renamed(stated, sets)))
	if a.Settings.Baseline == "" && stated == s.Baseline {
		s.file.Warn("baseline was ignored: %q does not name one of the bundle's deployments", s.Baseline)
	}
}

// checkRoom refuses more labels than a stallwatch.json can hold.
func checkRoom(s facts.Settings) error {
	file, err := s.File()
	if err == nil && (len(s.Labels) > filelabel.MaxCount || len(file) > filelabel.MaxSize) {
		return filelabel.ErrTooMany
	}
	return err
}

// renamed gives the one name that labels have put in place of a name or a P-number, or "".
func (s bundleSettings) renamed(former string, sets []*requestSet) string {
	isFormer := func(name string) bool { return name == former || strings.EqualFold(label.PNumber(name), former) }
	gaveIt := func(l *filelabel.Label) bool { return isFormer(l.Deployment) }
	now := ""
	for _, set := range counting(sets) {
		if !isFormer(set.ownDeployment) && !slices.ContainsFunc(s.labelsOf[set.file], gaveIt) {
			continue
		}
		if now != "" && now != set.owner.Deployment {
			return ""
		}
		now = set.owner.Deployment
	}
	return now
}

// deploymentCalled gives the full name for a name or a P-number, or "" unless exactly one deployment has it.
func (a *analysis) deploymentCalled(name string) string {
	var sameNumber []string
	for _, d := range a.Deployments {
		if d.Name == name {
			return d.Name
		}
		if strings.EqualFold(label.PNumber(d.Name), name) {
			sameNumber = append(sameNumber, d.Name)
		}
	}
	if name == "" || len(sameNumber) != 1 {
		return ""
	}
	return sameNumber[0]
}
