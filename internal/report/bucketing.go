package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"stallwatch/internal/facts/durations"
)

// Bucketing is how manifests are divided, as the user typed it. An empty field has its default.
type Bucketing struct {
	Edges     string // seconds, with commas between
	GPUMemGB  string
	BudgetS   string // padded seconds in a batch
	Suggested string // how many buckets the best edges make; by default as many as Edges
}

// DefaultBucketing shows what the empty fields stand for.
var DefaultBucketing = Bucketing{Edges: "0,4,8,16,32", GPUMemGB: "80", BudgetS: "320"}

const maxBuckets = 100

type bucketing struct {
	edges            []float64
	memoryGB, budget float64
	suggested        int
}

func (b Bucketing) parse() (parsed bucketing, err error) {
	refuse := func(format string, args ...any) (bucketing, error) {
		return parsed, &OptionError{Message: fmt.Sprintf(format, args...)}
	}
	for _, text := range strings.FieldsFunc(cmp.Or(b.Edges, DefaultBucketing.Edges), func(r rune) bool { return strings.ContainsRune(", []", r) }) {
		edge, err := strconv.ParseFloat(text, 64)
		if err != nil || !durations.OnGrid(edge) {
			return refuse("%q cannot be a bucket's edge: edges are seconds, in steps of 0.001 up to 100, of 0.1 up to 10,000, and of 10 up to a million", text)
		}
		if n := len(parsed.edges); n > 0 && edge <= parsed.edges[n-1] {
			return refuse("the buckets' edges must rise, but %s follows %s", text, Edge(parsed.edges[n-1]))
		}
		parsed.edges = append(parsed.edges, edge)
	}
	if n := len(parsed.edges) - 1; n < 1 || n > maxBuckets {
		return refuse("give 2 to %d edges, as in %s", maxBuckets+1, DefaultBucketing.Edges)
	}
	const largest = 1e9
	if parsed.memoryGB, err = strconv.ParseFloat(cmp.Or(b.GPUMemGB, DefaultBucketing.GPUMemGB), 64); err != nil || !(parsed.memoryGB > 0 && parsed.memoryGB < largest) {
		return refuse("the GPU's memory must be a number of gigabytes above 0")
	}
	if parsed.budget, err = strconv.ParseFloat(cmp.Or(b.BudgetS, DefaultBucketing.BudgetS), 64); err != nil || !(parsed.budget > 0 && parsed.budget < largest) {
		return refuse("a batch's budget must be a number of seconds above 0")
	}
	if parsed.suggested, err = strconv.Atoi(cmp.Or(b.Suggested, strconv.Itoa(len(parsed.edges)-1))); err != nil || parsed.suggested < 1 || parsed.suggested > maxBuckets {
		return refuse("the number of buckets must be from 1 to %d", maxBuckets)
	}
	return parsed, nil
}

// Edge writes an edge with the digits that it has.
func Edge(seconds float64) string { return strconv.FormatFloat(seconds, 'f', -1, 64) }

// EdgeList writes edges as Bucketing takes them.
func EdgeList(edges []float64) string {
	texts := make([]string, len(edges))
	for i, edge := range edges {
		texts[i] = Edge(edge)
	}
	return strings.Join(texts, ",")
}
