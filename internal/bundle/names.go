package bundle

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"stallwatch/internal/facts/label"
)

// pathNames is what a file's path says of its requests.
type pathNames struct {
	// folders are those that may name a deployment: not those that number a repeat, a worker or a load.
	folders            []string
	scenario, family   string
	repeat, worker     string
	numberedDeployment string // the deepest folder with a P-number
}

// nameSets gives each set its deployment, name, instance and any repeat that is spelt out.
// The rows' own labels come first, then those of stallwatch.json, then the path.
func nameSets(sets []*requestSet, settings bundleSettings, baseline, bundlePath string) {
	loads := findSweeps(sets)
	// A folder that a user calls the baseline is a name, whatever it looks like, and so are those beside it.
	numbersAreNames := slices.ContainsFunc(sets, func(set *requestSet) bool { return hidesName(set, loads, baseline) })
	for _, set := range sets {
		set.path = readPath(set, loads, numbersAreNames)
	}
	deploymentOf := nameFolders(sets)
	for _, set := range sets {
		stated := settings.stated(set.file.Path)
		first, second := set.Labels.Deployment, stated.Deployment
		if stated.Overrides {
			first, second = second, first
		}
		deployment := cmp.Or(first, second, set.path.numberedDeployment, deploymentOf[path.Join(set.path.folders...)])
		if set.run == nil && !(stated.Overrides && stated.Deployment != "") {
			deployment = label.Corrected(deployment, bundlePath+"/"+set.file.Path)
		}
		given := cmp.Or(set.Labels.Scenario, stated.Scenario)
		set.repeat = cmp.Or(set.Labels.Repeat, stated.Repeat)
		if stated.Overrides {
			given = cmp.Or(stated.Scenario, given)
			set.repeat = cmp.Or(stated.Repeat, set.repeat)
		}
		set.owner.Deployment = deployment
		set.name = cmp.Or(given, set.path.scenario)
		set.family = cmp.Or(given, set.path.family)
		set.owner.Scenario = set.name
		set.repeat = cmp.Or(set.repeat, set.path.repeat)
		set.instance = cmp.Or(set.Labels.Instance, label.Instance(set.file.Path))
		if set.run != nil {
			set.instance = cmp.Or(set.instance, set.path.worker)
			set.repeat = cmp.Or(set.repeat, set.run.Repeat)
		}
	}
}

func foldersOf(file string) []string {
	if path.Dir(file) == "." {
		return nil
	}
	return strings.Split(path.Dir(file), "/")
}

// hidesName reports whether a set's path has the name in a part that would otherwise name nothing.
func hidesName(set *requestSet, loads sweeps, name string) bool {
	if name == "" {
		return false
	}
	if label.IsRepeat(name) && label.Scenario(set.file.Path) == name {
		return true
	}
	isNumbering := label.IsRepeat(name) || label.IsWorker(name) || loads.withoutLoad(name, set) != name
	return isNumbering && slices.Contains(foldersOf(set.file.Path), name)
}

func readPath(set *requestSet, loads sweeps, numbersAreNames bool) pathNames {
	var names pathNames
	var repeats []string
	for _, folder := range foldersOf(set.file.Path) {
		switch {
		case label.PNumber(folder) != "":
			names.numberedDeployment = folder
			names.folders = append(names.folders, folder)
		case numbersAreNames:
			names.folders = append(names.folders, folder)
		case label.IsRepeat(folder):
			repeats = append(repeats, folder)
		case label.IsWorker(folder):
			names.worker = path.Join(names.worker, folder)
		case loads.withoutLoad(folder, set) != "":
			names.folders = append(names.folders, loads.withoutLoad(folder, set))
		}
	}
	names.scenario = label.Scenario(set.file.Path)
	if set.run != nil && set.run.Name != "" {
		names.scenario = label.Scenario(set.run.Name)
	}
	if set.run != nil && set.run.Tool == "SGLang" {
		names.scenario = label.WithoutSGLangDate(names.scenario)
	}
	if label.IsRepeat(names.scenario) {
		if numbersAreNames {
			names.folders = append(names.folders, names.scenario)
		} else {
			repeats = append(repeats, names.scenario)
		}
		names.scenario = label.Default
	}
	names.family = cmp.Or(loads.withoutLoad(names.scenario, set), label.Default)
	names.repeat = strings.Join(repeats, "/")
	return names
}

// nameFolders names the deployment of each list of folders, joined with slashes. The name is the last
// folder, unless several lists end in it: then it is the part in which they differ.
func nameFolders(sets []*requestSet) map[string]string {
	names := map[string]string{"": label.Default}
	byLast := map[string][][]string{}
	for _, set := range sets {
		folders := set.path.folders
		joined := path.Join(folders...)
		if names[joined] == "" && set.path.numberedDeployment == "" {
			last := folders[len(folders)-1]
			names[joined] = last
			byLast[last] = append(byLast[last], folders)
		}
	}
	for _, lists := range byLast {
		if len(lists) == 1 {
			continue
		}
		before, after := commonEnds(lists)
		for _, folders := range lists {
			joined := path.Join(folders...)
			names[joined] = cmp.Or(path.Join(folders[before:len(folders)-after]...), names[joined])
		}
	}
	return names
}

// commonEnds counts the folders that all lists have in common at their start, and at their end.
func commonEnds(lists [][]string) (before, after int) {
	shortest := slices.MinFunc(lists, func(a, b []string) int { return len(a) - len(b) })
	allHave := func(at func([]string) string) bool {
		return !slices.ContainsFunc(lists, func(list []string) bool { return at(list) != at(shortest) })
	}
	for after < len(shortest) && allHave(func(list []string) string { return list[len(list)-1-after] }) {
		after++
	}
	for before+after < len(shortest) && allHave(func(list []string) string { return list[before] }) {
		before++
	}
	return before, after
}
