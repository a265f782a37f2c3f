package trouble

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Group is ranks whose stacks are the same.
type Group struct {
	Ranks  []int    `json:"ranks"`
	Frames []string `json:"frames"`
}

// Verdict says who holds a job up.
type Verdict struct {
	// Ranks are to blame. If nothing sets any apart, all are.
	Ranks  []int   `json:"ranks"`
	Text   string  `json:"text"`
	Stacks []Group `json:"stacks"` // those of the blamed ranks first
}

// suspicions are tried in turn. The first that picks some ranks, but not all, names the culprits.
var suspicions = []func(ranks []Rank) []Rank{
	where(func(k Rank) bool { return k.State == Stopped || k.State == Unheard || k.State == Exited }),
	where(func(k Rank) bool { return k.State == HoldsLock || k.InWorker && k.WaitsIn == "" }),
	where(func(k Rank) bool { return !k.waits() }),
	where(func(k Rank) bool { return k.pending() == nil }),
	inRareCollective,
	behind,
	inSmallestGroup,
}

// Blame judges the ranks of a stalled job.
func Blame(ranks []Rank) Verdict {
	ranks = slices.SortedFunc(slices.Values(ranks), func(a, b Rank) int { return cmp.Compare(a.Number, b.Number) })
	if len(ranks) == 0 {
		return Verdict{Ranks: []int{}, Text: "No stack has arrived.", Stacks: []Group{}}
	}
	// A rank that has exited holds up no one, unless someone waits.
	if left := where(func(k Rank) bool { return k.State != Exited })(ranks); len(left) > 0 && !slices.ContainsFunc(ranks, Rank.waits) {
		ranks = left
	}
	blamed := ranks
	for _, pick := range suspicions {
		if picked := pick(ranks); len(picked) > 0 && len(picked) < len(ranks) {
			blamed = picked
			break
		}
	}
	verdict := Verdict{Ranks: numbers(blamed), Stacks: []Group{}}
	others := where(func(k Rank) bool {
		_, isBlamed := slices.BinarySearch(verdict.Ranks, k.Number)
		return !isBlamed
	})(ranks)
	for _, group := range groupBy(slices.Concat(blamed, others), stackKey) {
		if len(group[0].Frames) > 0 {
			verdict.Stacks = append(verdict.Stacks, Group{Ranks: slices.Sorted(slices.Values(numbers(group))), Frames: group[0].Frames})
		}
	}
	text := strings.Join(slices.Concat(clauses(blamed, Rank.place), clauses(others, Rank.wait)), "; ")
	verdict.Text = strings.ToUpper(text[:1]) + text[1:] + "."
	return verdict
}

func where(is func(Rank) bool) func([]Rank) []Rank {
	return func(ranks []Rank) []Rank {
		return slices.DeleteFunc(slices.Clone(ranks), func(k Rank) bool { return !is(k) })
	}
}

func (k Rank) pending() *Collective {
	if at := slices.IndexFunc(k.Collectives, func(c Collective) bool { return c.Pending }); at >= 0 {
		return &k.Collectives[at]
	}
	return nil
}

// waits goes by the recorder too, since with NCCL a rank waits wherever it next needs the GPU.
func (k Rank) waits() bool { return k.WaitsIn != "" || k.pending() != nil }

// behind picks the ranks that have begun fewer collectives than a peer in the same process group.
func behind(ranks []Rank) []Rank {
	most := map[string]int64{}
	for _, k := range ranks {
		for _, c := range k.Collectives {
			most[c.Group] = max(most[c.Group], c.Begun)
		}
	}
	return where(func(k Rank) bool {
		return slices.ContainsFunc(k.Collectives, func(c Collective) bool { return c.Begun < most[c.Group] })
	})(ranks)
}

// inRareCollective is for ranks that wait in different calls. Even of two, the one in a call that is new to it has strayed.
func inRareCollective(ranks []Rank) []Rank {
	return where(func(k Rank) bool { return k.pending() != nil && k.pending().Uses == 1 })(ranks)
}

func inSmallestGroup(ranks []Rank) []Rank {
	groups := groupBy(ranks, stackKey)
	largest := slices.MaxFunc(groups, func(a, b []Rank) int { return cmp.Compare(len(a), len(b)) })
	if 2*len(largest) <= len(ranks) {
		return nil
	}
	return where(func(k Rank) bool { return stackKey(k) != stackKey(largest[0]) })(ranks)
}

func stackKey(k Rank) string { return strings.Join(k.Frames, "\n") }

// groupBy keeps the order in which the keys first appear.
func groupBy(ranks []Rank, key func(Rank) string) (groups [][]Rank) {
	places := map[string]int{}
	for _, k := range ranks {
		at, isKnown := places[key(k)]
		if !isKnown {
			at = len(groups)
			places[key(k)] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], k)
	}
	return groups
}

func numbers(ranks []Rank) (list []int) {
	for _, k := range ranks {
		list = append(list, k.Number)
	}
	return list
}

// predicate is the rest of a sentence about ranks, with its verb for one and for several.
type predicate struct{ one, several, rest string }

func (k Rank) place() predicate {
	switch {
	case k.State == Stopped:
		return predicate{"is", "are", "stopped, by a signal or a debugger"}
	case k.State == Exited:
		return predicate{"has", "have", "exited"}
	case k.Where == "":
		return predicate{"does", "do", "not answer"}
	case k.State == HoldsLock:
		return predicate{"is", "are", "in " + k.Where + ", in a native call that holds the interpreter's lock"}
	case k.InWorker:
		return predicate{"waits", "wait", "for a loader's worker, which is in " + k.Where}
	case k.pending() != nil:
		return predicate{"is", "are", "in " + k.Where + ", waiting for " + k.pending().Call}
	}
	return predicate{"is", "are", "in " + k.Where}
}

func (k Rank) wait() predicate {
	switch {
	case k.pending() != nil:
		name, _, _ := strings.Cut(k.pending().Call, " ")
		return predicate{"waits", "wait", "in " + name}
	case k.WaitsIn != "":
		return predicate{"waits", "wait", "in " + k.WaitsIn}
	}
	return k.place()
}

func clauses(ranks []Rank, describe func(Rank) predicate) (list []string) {
	const most = 3
	groups := groupBy(ranks, func(k Rank) string { return describe(k).rest })
	for _, group := range groups[:min(len(groups), most)] {
		p := describe(group[0])
		verb := p.several
		if len(group) == 1 {
			verb = p.one
		}
		list = append(list, Named(numbers(group))+" "+verb+" "+p.rest)
	}
	if len(groups) > most {
		list = append(list, fmt.Sprintf("others are in %d more places", len(groups)-most))
	}
	return list
}

// Named reads like "rank 3" or "ranks 0–2, 7". The numbers are in order.
func Named(ranks []int) string {
	if len(ranks) == 1 {
		return "rank " + Ranges(ranks)
	}
	return "ranks " + Ranges(ranks)
}

// Ranges reads like "0–3, 7". The numbers are in order.
func Ranges(ranks []int) string {
	var ranges []string
	for first := 0; first < len(ranks); {
		last := first
		for last+1 < len(ranks) && ranks[last+1] == ranks[last]+1 {
			last++
		}
		words := strconv.Itoa(ranks[first])
		if last > first {
			words += "–" + strconv.Itoa(ranks[last])
		}
		ranges = append(ranges, words)
		first = last + 1
	}
	return strings.Join(ranges, ", ")
}
