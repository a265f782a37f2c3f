package owner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"stallwatch/internal/facts/label"
)

// scope is the works that a file may describe. Thousands of files may have the same one, so each view of it is made once.
type scope struct {
	works                             []*Work
	deployments, scenarios, instances func() *division
	// schedule is nil if some of the works have no times.
	schedule  func() *schedule
	isLeftOut func() bool
}

func newScope(works []*Work) *scope {
	by := func(nameOf func(*Work) string) func() *division {
		return sync.OnceValue(func() *division { return divide(works, nameOf) })
	}
	return &scope{
		works:       works,
		deployments: by(func(w *Work) string { return w.Deployment }),
		scenarios:   by(func(w *Work) string { return w.Scenario }),
		instances:   by(func(w *Work) string { return label.InstanceNumber(w.Instance) }),
		schedule:    sync.OnceValue(func() *schedule { return newSchedule(works) }),
		isLeftOut: sync.OnceValue(func() bool {
			return len(works) > 0 && !slices.ContainsFunc(works, func(w *Work) bool { return !w.LeftOut })
		}),
	}
}

// division is a scope's works by one kind of name.
type division struct {
	works map[string][]*Work
	// only is the one name, or "" if there are none or several.
	only string
	// whole and numbers find the names in a path, as they are and by their P-numbers.
	whole, numbers vocabulary
	// scopes are those that were asked for, by their names or by the words that stood for those.
	scopes map[string]*scope
}

func divide(works []*Work, nameOf func(*Work) string) *division {
	d := &division{works: map[string][]*Work{}, scopes: map[string]*scope{}}
	for _, work := range works {
		name := nameOf(work)
		d.works[name] = append(d.works[name], work)
	}
	names := slices.Sorted(maps.Keys(d.works))
	if len(names) == 1 {
		d.only = names[0]
	} else {
		d.whole = newVocabulary(names, func(name string) string { return name })
		d.numbers = newVocabulary(names, label.PNumber)
	}
	return d
}

// of is the scope of one name. It is empty if no work has the name.
func (d *division) of(name string) *scope {
	return d.remember("name "+name, func() []*Work { return d.works[name] })
}

func (d *division) remember(key string, works func() []*Work) *scope {
	if d.scopes[key] == nil {
		d.scopes[key] = newScope(works())
	}
	return d.scopes[key]
}

// namedIn is the scope of the names that are words of the deepest part of the path that has any. Whole names
// go before P-numbers. It is nil if the path has none, or if there is only one name to choose from.
func (d *division) namedIn(file string, byPNumber bool) *scope {
	vocabularies := []vocabulary{d.whole}
	if byPNumber {
		vocabularies = append(vocabularies, d.numbers)
	}
	for _, part := range slices.Backward(strings.Split(file, "/")) {
		for i, v := range vocabularies {
			if words := v.wordsIn(part); len(words) > 0 {
				return d.remember(fmt.Sprintf("words %d %q", i, words), func() []*Work { return d.worksOf(v, words) })
			}
		}
	}
	return nil
}

func (d *division) worksOf(v vocabulary, words []string) (works []*Work) {
	for _, word := range words {
		for _, name := range v.names[word] {
			works = append(works, d.works[name]...)
		}
	}
	return works
}
