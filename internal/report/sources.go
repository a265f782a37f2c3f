package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
)

// Source is how some requests of one file were understood.
type Source struct {
	Path string `json:"path"`
	// Part counts the sources of a file that has several, from 1. It is null in any other.
	Part       *int       `json:"part"`
	Deployment Label      `json:"deployment"`
	Scenario   Label      `json:"scenario"`
	Instance   Label      `json:"instance"`
	Repeat     Label      `json:"repeat"`
	Load       StatedLoad `json:"load"`
	StatedWork
	Requests int `json:"requests"`
	// LeftOut says why they do not count. It is null if they do.
	LeftOut Label `json:"left_out"`

	// Name is Scenario without its number.
	Name       string           `json:"-"`
	Conditions facts.Conditions `json:"-"`
}

// StatedWork is the work, where it is known.
type StatedWork struct {
	Model            Label    `json:"model"`
	InputTokensMean  *float64 `json:"input_tokens_mean"`
	OutputTokensMean *float64 `json:"output_tokens_mean"`
}

func newStatedWork(w facts.Work) StatedWork {
	return StatedWork{Model: Label(w.Model), InputTokensMean: nilIfZero(w.InputTokens), OutputTokensMean: nilIfZero(w.OutputTokens)}
}

func (r *Report) addSources(f *facts.Facts) {
	nameOf := map[string]string{}
	for _, g := range r.Groups {
		nameOf[g.Scenario] = g.Name
	}
	r.Sources = []Source{}
	r.SourceCount = f.SourceCount
	r.Labels = list(f.Settings.Labels)
	r.SilentFolders = list(f.SilentFolders)
	r.ArchiveDamage = Label(f.ArchiveDamage)
	for _, s := range f.Sources {
		var part *int
		if s.Part > 0 {
			part = new(s.Part)
		}
		r.Sources = append(r.Sources, Source{
			Path: s.Path, Part: part, Deployment: Label(s.Deployment), Scenario: Label(s.Scenario), Instance: Label(s.Instance), Repeat: Label(s.Repeat),
			Load: NewStatedLoad(s.Demand), StatedWork: newStatedWork(s.Work), Requests: s.Requests, LeftOut: Label(s.LeftOut),
			Name: cmp.Or(nameOf[s.Scenario], s.Scenario), Conditions: s.Conditions,
		})
	}
}

// unread ends the headline where the archive is damaged, a deployment's folder gave no request, or a file was warned of and gave nothing.
func (r *Report) unread() string {
	if r.ArchiveDamage != "" {
		return "The archive is damaged, and files may be missing."
	}
	if len(r.SilentFolders) > 0 {
		return "No request was read from " + fewOf(r.SilentFolders, "folder") + "."
	}
	isWarnedOf := map[string]bool{}
	for _, w := range r.Warnings {
		isWarnedOf[w.Path] = true
	}
	// Where there is nothing else, the verdict itself says which traces were not read. A copy loses nothing.
	verdictSaysSo := len(r.Groups)+len(r.Manifests)+len(r.profiles) == 0
	for _, t := range r.Traces {
		if t.Opened || t.facts.IsCopy || verdictSaysSo {
			delete(isWarnedOf, t.Path)
		}
	}
	for _, s := range r.Sources {
		delete(isWarnedOf, s.Path)
	}
	var paths []string
	for _, f := range r.Files {
		if f.Records == 0 && f.Kind != facts.KindHealthCheck && isWarnedOf[f.Path] {
			paths = append(paths, f.Path)
		}
	}
	if paths == nil {
		return ""
	}
	return "Not read: " + fewOf(paths, "file") + "."
}

// fewOf names one or two things, and counts any others.
func fewOf(names []string, noun string) string {
	const named = 2
	if len(names) <= named {
		return strings.Join(names, " and ")
	}
	return fmt.Sprintf("%s and %s", names[0], figure.Plural(len(names)-1, "other "+noun))
}

// doubtfulPooling names the first group whose repeats lie in differently named folders, or is "".
// looksLikeChange says that one is named as a baseline is, as in base/P1 and head/P1. Such a group comes first.
func (r *Report) doubtfulPooling() (text string, looksLikeChange bool) {
	isUsualBaseline := func(name string) bool { return slices.Contains(usualBaselines, strings.ToLower(name)) }
	for _, g := range r.Groups {
		from := g.facts.PooledFrom
		if len(from) != 2 {
			continue
		}
		one, other := strings.Split(from[0], "/"), strings.Split(from[1], "/")
		looksLikeChange = slices.ContainsFunc(slices.Concat(one, other), func(name string) bool {
			return isUsualBaseline(name) && slices.Contains(one, name) != slices.Contains(other, name)
		})
		if text == "" || looksLikeChange {
			text = fmt.Sprintf("The runs in %s and %s were pooled as repeats. If those are from before and after a change, use `stallwatch compare`.", from[0], from[1])
		}
		if looksLikeChange {
			break
		}
	}
	return text, looksLikeChange
}
