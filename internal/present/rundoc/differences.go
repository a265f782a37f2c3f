package rundoc

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
)

// Difference is one thing that two runs did not have in common.
type Difference struct {
	What string `json:"what"`
	Base string `json:"base"`
	Head string `json:"head"`
}

const (
	notKnown = "(not known)"
	notGiven = "(not given)"
)

// Differences lists how two runs were set up differently: their commands option by option, and then the rest.
func Differences(base, head *goodput.Summary) []Difference {
	all := []Difference{}
	add := func(what, inBase, inHead, absent string) {
		if inBase != inHead {
			all = append(all, Difference{what, cmp.Or(inBase, absent), cmp.Or(inHead, absent)})
		}
	}
	if len(base.About.Command) == 0 || len(head.About.Command) == 0 {
		add("Command", commandLine(base.About.Command), commandLine(head.About.Command), notKnown)
	} else {
		var names []string
		inBase := optionsOf(base.About.Command, &names)
		inHead := optionsOf(head.About.Command, &names)
		for _, name := range names {
			add(name, strings.Join(inBase[name], " "), strings.Join(inHead[name], " "), notGiven)
		}
		if len(all) == 0 { // only their order differs, or how a value is joined to its flag
			add("Command", commandLine(base.About.Command), commandLine(head.About.Command), notKnown)
		}
	}
	add("Ranks", strconv.Itoa(len(base.Ranks)), strconv.Itoa(len(head.Ranks)), "")
	for _, f := range facts {
		switch f.name {
		case "Slurm job": // no two runs have the same
		case "Tags":
			add(f.name, f.of(base), f.of(head), notGiven)
		default:
			add(f.name, f.of(base), f.of(head), notKnown)
		}
	}
	return all
}

var (
	// flagWord is no negative number.
	flagWord = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)
	// settingWord is --name=value, or name=value as Hydra and env take it.
	settingWord = regexp.MustCompile(`(?s)^([-+]{0,2}[A-Za-z][\w./-]*)=(.*)$`)
)

// optionsOf gives the values of each of a command's options, and its other words under "Command". It adds new names to a list.
// Which flags take a value is not known, so the word after a flag is taken for its value, unless it is a script.
func optionsOf(words []string, names *[]string) map[string][]string {
	options := map[string][]string{}
	for i := 0; i < len(words); i++ {
		name, value := "Command", commandLine(words[i:i+1])
		if setting := settingWord.FindStringSubmatch(words[i]); setting != nil {
			name, value = setting[1], commandLine(setting[2:])
		} else if flagWord.MatchString(words[i]) {
			name, value = words[i], "(given)"
			if i+1 < len(words) && isValue(words[i+1]) {
				i++
				value = commandLine(words[i : i+1])
			}
		}
		options[name] = append(options[name], value)
		if !slices.Contains(*names, name) {
			*names = append(*names, name)
		}
	}
	return options
}

func isValue(word string) bool {
	return !flagWord.MatchString(word) && !settingWord.MatchString(word) && !strings.HasSuffix(word, ".py")
}

func differences(base, head *goodput.Summary) present.Section {
	table := present.NewTable("differences", "What differed", "What", "Base", "Head")
	table.RowLimit = rowLimit
	for _, d := range Differences(base, head) {
		table.Add(present.Name(d.What), wrapped(d.Base), wrapped(d.Head))
	}
	section := present.Section{ID: "differences", Title: "What differed?", In: present.Everywhere, Tables: present.Tables(table)}
	switch {
	case len(base.About.Command) == 0 && len(head.About.Command) == 0:
		section.Notes = []present.Item{{Text: "Neither run recorded its command or commit.", In: present.Page}}
	case len(table.Rows) == 0:
		section.Notes = present.Texts("Nothing that was recorded differed. The contents of files, the environment and blanked secrets are not recorded.")
	}
	return section
}
