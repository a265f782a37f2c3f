package benchtool

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"stallwatch/internal/facts"
)

// The labels that are looked up by name.
const (
	labelSuccesses         = "Successful requests"
	labelFailures          = "Failed requests"
	labelModel             = "Model"
	labelVLLMConcurrency   = "Maximum request concurrency"
	labelSGLangConcurrency = "Max request concurrency"
	labelVLLMRate          = "Request rate configured (RPS)"
	labelTrafficRate       = "Traffic request rate"
	labelDiffusionRate     = "Request rate"
	labelPeakRequests      = "Peak concurrent requests"
	labelRetokenized       = "Total generated tokens (retokenized)"
)

// figureKeys gives, for the label of a printed figure, its key in the tool's result file.
var figureKeys = func() map[string]string {
	keys := map[string]string{
		labelFailures:                     "failed",
		"Benchmark duration (s)":          "duration",
		"Total input tokens":              "total_input_tokens",
		"Total generated tokens":          "total_output_tokens",
		"Output token throughput (tok/s)": "output_throughput",
	}
	for _, statistic := range []string{"Mean", "Median", "P50", "P95", "P99"} {
		keys["Latency "+statistic+" (s)"] = "latency_" + strings.ToLower(statistic)
		for _, time := range []string{"TTFT", "TPOT", "ITL", "E2EL", "E2E Latency"} {
			keys[statistic+" "+time+" (ms)"] = strings.ToLower(statistic + "_" + strings.ReplaceAll(time, " ", "_") + "_ms")
		}
	}
	return keys
}()

var (
	labels = append(slices.Sorted(maps.Keys(figureKeys)), labelSuccesses, labelModel, labelVLLMConcurrency, labelSGLangConcurrency,
		labelVLLMRate, labelTrafficRate, labelDiffusionRate, labelPeakRequests, labelRetokenized)
	// A line is matched from its end, since CI systems and loggers put anything in front of it.
	labelledValue = regexp.MustCompile(`^(.*):\s+(not set|\S{1,256})$`)
	printedNumber = regexp.MustCompile(`^(?:-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|\d+/\d+|inf|nan|None|not set|trace)$`)

	modelArgument   = regexp.MustCompile(`[( ]model='([^']{1,256})'`)
	promptsArgument = regexp.MustCompile(`[( ]num_prompts=(\d+)`)
)

// splitLine gives the label and value of a line, or two empty texts if it has no known label.
func splitLine(text []byte) (label, value string) {
	const longest = 400
	m := labelledValue.FindSubmatch(text[max(0, len(text)-longest):])
	if m == nil {
		return "", ""
	}
	before := string(m[1])
	at := slices.IndexFunc(labels, func(label string) bool { return strings.HasSuffix(before, label) })
	if at < 0 || (labels[at] != labelModel && !printedNumber.Match(m[2])) {
		return "", ""
	}
	return labels[at], strings.ToValidUTF8(string(m[2]), "\uFFFD")
}

// announcement is what a client prints before its run. Until mid-2025, vLLM stated its load only there.
type announcement struct {
	model, prompts, rate, concurrency string
	isRamped                          bool
}

var (
	argumentsMark = []byte("Namespace(")
	trafficMark   = []byte("Traffic r")
	rampMark      = []byte("Traffic ramp-up strategy")
)

func mayAnnounce(line []byte) bool {
	return bytes.Contains(line, argumentsMark) || bytes.Contains(line, trafficMark) || bytes.Contains(line, []byte(labelVLLMConcurrency))
}

// isClientArguments tells the arguments of a benchmark from those of a server.
func isClientArguments(text []byte) bool {
	return bytes.Contains(text, argumentsMark) && promptsArgument.Match(text)
}

func (a *announcement) read(text []byte) {
	if isClientArguments(text) {
		*a = announcement{prompts: string(promptsArgument.FindSubmatch(text)[1])}
		if m := modelArgument.FindSubmatch(text); m != nil {
			a.model = strings.ToValidUTF8(string(m[1]), "\uFFFD")
		}
		return
	}
	switch label, value := splitLine(text); {
	case label == labelTrafficRate:
		a.rate = value
		a.isRamped = false
	case label == labelVLLMConcurrency:
		a.concurrency = value
	case bytes.Contains(text, rampMark):
		a.isRamped = true
	}
}

// block is the results that a client prints after its run.
type block struct {
	line      int // of its title
	announced announcement
	values    settings // by label
	// isInterleaved says that it has two values for one label.
	isInterleaved bool
}

func newBlock(line int, announced announcement) *block {
	return &block{line: line, announced: announced, values: settings{}}
}

func (b *block) read(text []byte) {
	label, value := splitLine(text)
	if label == "" {
		return
	}
	if earlier := b.values[label]; earlier != "" && earlier != value {
		b.isInterleaved = true
	}
	b.values[label] = value
}

// isFollowedBy reports whether a line belongs to the next run, although the block was not closed.
func (b *block) isFollowedBy(text []byte) bool {
	return isClientArguments(text) || (b.has(labelSuccesses) && bytes.Contains(text, trafficMark))
}

func (b *block) has(labels ...string) bool { return b.values.text(labels...) != "" }

func (b *block) fingerprint() string { return fmt.Sprint(b.demand(), b.values) }

// isTelling reports whether the block has a figure that two runs never share to the last digit.
func (b *block) isTelling() bool { return b.has("Median TTFT (ms)", "Latency Median (s)") }

// addTo reads the block as the result file that its tool would have written.
func (b *block) addTo(file *fileBuilder) *runBuilder {
	record := newServingRecord()
	for label, key := range figureKeys {
		record.set(key, b.values.number(label))
	}
	// The diffusion benchmark prints its successes as a fraction of its requests.
	successes, requests, isDiffusion := strings.Cut(b.values[labelSuccesses], "/")
	completed := parseNumber(successes)
	record.set("completed", completed)
	record.config["model_id"] = b.announced.model

	var run *runBuilder
	switch {
	case isDiffusion:
		file.format = &diffusion
		record.set("completed_requests", completed)
		record.set("failed_requests", parseNumber(requests)-completed)
		run = addDiffusionRun(record.figures, b.values[labelModel], file)
	case b.has(labelSGLangConcurrency, labelRetokenized, "Mean E2E Latency (ms)"):
		file.format = &sglang // some of its data sets ignore num_prompts, which therefore tells nothing of failures
		run = addSGLangRun(record, file)
	default:
		file.format = &vllm
		record.set("num_prompts", parseNumber(b.announced.prompts))
		run = addVLLMRun(record, file)
	}
	if run != nil {
		run.IsRounded = true
		run.Demand = b.demand()
	}
	return run
}

func (b *block) demand() facts.Demand {
	concurrency := cmp.Or(b.values.text(labelVLLMConcurrency, labelSGLangConcurrency), b.announced.concurrency)
	// vLLM rounds the rate in its block, but not where it announces it.
	rate := cmp.Or(b.values.text(labelTrafficRate, labelDiffusionRate), b.announced.rate, b.values[labelVLLMRate])
	// Releases of vLLM that print these also print any limit, so none means unlimited.
	printsLimits := b.has(labelFailures, labelPeakRequests)
	if b.announced.isRamped || rate == "trace" || (concurrency == "" && rate == "" && !printsLimits) {
		return facts.Demand{}
	}
	return demand(parseNumber(concurrency), parseNumber(rate))
}
