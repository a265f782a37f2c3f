package report

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"stallwatch/internal/facts/durations"
	"stallwatch/internal/fault"
)

// Bucketing is how manifests are divided, as the user typed it. An empty field has its default.
type Bucketing struct {
	Edges     string // seconds, with commas between
	GPUMemGB  string
	BudgetS   string // padded seconds in a batch
	Suggested string // how many buckets the best edges make; by default as many as Edges
	Manifest  string // the path of the one that the verdict, a page and the files are about; by default the first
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
	parsed.edges, err = parseEdges(given(b.Edges, DefaultBucketing.Edges))
	if err != nil {
		return parsed, err
	}
	var ok bool
	parsed.memoryGB, ok = parsePositive(given(b.GPUMemGB, DefaultBucketing.GPUMemGB))
	if !ok {
		return parsed, fault.InField("gpu_mem_gb", "the GPU's memory must be a number of gigabytes above 0")
	}
	parsed.budget, ok = parsePositive(given(b.BudgetS, DefaultBucketing.BudgetS))
	if !ok {
		return parsed, fault.InField("budget_s", "a batch's budget must be a number of seconds above 0")
	}
	parsed.suggested, err = strconv.Atoi(given(b.Suggested, strconv.Itoa(len(parsed.edges)-1)))
	if err != nil || parsed.suggested < 1 || parsed.suggested > maxBuckets {
		return parsed, fault.InField("bucket_count", "the number of buckets must be from 1 to %d", maxBuckets)
	}
	return parsed, nil
}

// given is a field without the spaces around it, or else its default.
func given(field, standard string) string { return cmp.Or(strings.TrimSpace(field), standard) }

// parseEdges reads a list such as "0,4,8" or "[0, 4, 8]".
func parseEdges(list string) ([]float64, error) {
	var edges []float64
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",[]", r) }) {
		edge, err := strconv.ParseFloat(text, 64)
		if err != nil || !durations.OnGrid(edge) {
			return nil, fault.InField("buckets", "%q cannot be a bucket's edge: edges are seconds, in steps of 0.001 up to 100, of 0.1 up to 10,000, and of 10 up to a million", text)
		}
		if n := len(edges); n > 0 && edge <= edges[n-1] {
			return nil, fault.InField("buckets", "the buckets' edges must rise, but %s follows %s", text, Edge(edges[n-1]))
		}
		edges = append(edges, edge)
	}
	if len(edges) < 2 || len(edges) > maxBuckets+1 {
		return nil, fault.InField("buckets", "give 2 to %d edges, as in %s", maxBuckets+1, DefaultBucketing.Edges)
	}
	return edges, nil
}

func parsePositive(text string) (value float64, ok bool) {
	const largest = 1e9
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && value > 0 && value < largest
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
