package bundle

import (
	"regexp"
	"strconv"
	"strings"

	"stallwatch/internal/facts/label"
)

// sweeps knows the names of folders and files that differ only in a number that is their load, such as c2 and c16.
// It holds the names that fit each pattern. A pattern is a name with a mark in place of such a number.
type sweeps map[string]map[string]bool

// No path has these, so a pattern can never equal a name.
const (
	loadMark  = "\x00"
	countMark = "\x01"
)

var (
	number = regexp.MustCompile(`\d+(?:\.\d+)?|inf`)
	// marked is a mark with the word and the separators around it that say what it counts.
	marked = regexp.MustCompile(`(?i)(?:(?:^|[-_. ]+)(?:max[-_]?)?(?:c|conc|concurrency|parallel|streams|users|vus|r|rate|request[-_]?rate|qps|rps|n|num|number|num[-_]?prompts))?[-_= ]*[\x00\x01](?:qps|rps)?`)
)

func findSweeps(sets []*requestSet) sweeps {
	found := sweeps{}
	for _, set := range sets {
		if !set.conditions.Demand.Stated {
			continue
		}
		for _, name := range append(foldersOf(set.file.Path), fileScenario(set)) {
			for _, pattern := range loadPatterns(name, set) {
				if found[pattern] == nil {
					found[pattern] = map[string]bool{}
				}
				found[pattern][name] = true
			}
		}
	}
	return found
}

// loadPatterns has a pattern for each number in the name that is the set's load. A sweep often sends more
// requests at a higher load, so each comes again with the number of requests marked too.
func loadPatterns(name string, set *requestSet) []string {
	load := set.conditions.Demand
	if !load.Stated || label.PNumber(name) != "" {
		return nil
	}
	counts := countRequests(set.alone())
	markCounts := func(text string) string {
		return number.ReplaceAllStringFunc(text, func(digits string) string {
			if digits == strconv.Itoa(counts.Completed+counts.Failed) {
				return countMark
			}
			return digits
		})
	}
	var patterns []string
	for _, at := range number.FindAllStringIndex(name, -1) {
		before, digits, after := name[:at[0]], name[at[0]:at[1]], name[at[1]:]
		value, _ := strconv.ParseFloat(digits, 64) // it matched a number
		isLoad := value > 0 && (value == load.Concurrency || value == load.Rate)
		if isLoad || (digits == "inf" && load.Rate == 0) {
			patterns = append(patterns, before+loadMark+after, markCounts(before)+loadMark+markCounts(after))
		}
	}
	return patterns
}

// withoutLoad is what the names of a sweep have in common, which may be nothing. Any other name is returned as it is.
func (s sweeps) withoutLoad(name string, set *requestSet) string {
	best := ""
	for _, pattern := range loadPatterns(name, set) {
		if len(s[pattern]) > max(1, len(s[best])) {
			best = pattern
		}
	}
	if best == "" {
		return name
	}
	return strings.Trim(marked.ReplaceAllString(best, ""), "-_.= ")
}
