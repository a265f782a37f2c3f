package report

import (
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// Metrics is the one registry of what is measured of a group. Comparisons, the tables of groups
// and of tokens, sorting, history and the help of --metric all follow it. The first is the default.
var Metrics = []*Metric{
	{
		Key: "mean", Title: "Mean latency", Column: "Mean", Unit: figure.InSeconds, Uses: Compared | Followed | InGroupTable,
		Value:  func(g *Group) *float64 { return g.LatencyMeanS },
		sample: func(g *Group) stats.Moments { return g.Summary.Moments },
	},
	{
		Key: "p50", Title: "Median latency", Column: "p50", Unit: figure.InSeconds, Uses: Compared | Followed | InGroupTable,
		Value: func(g *Group) *float64 { return g.LatencyP50S },
	},
	{
		Key: "p95", Title: "p95 latency", Column: "p95", Unit: figure.InSeconds, Uses: Compared | Followed | InGroupTable,
		Value: func(g *Group) *float64 { return g.LatencyP95S },
	},
	{
		Key: "p99", Title: "p99 latency", Column: "p99", Unit: figure.InSeconds, Uses: Compared | Followed | InGroupTable | Tail,
		Value: func(g *Group) *float64 { return g.LatencyP99S },
	},
	{
		Key: "inference", Title: "Inference time", Column: "Inference", Unit: figure.InSeconds, Uses: InGroupTable | PageOnly,
		Value: func(g *Group) *float64 { return g.InferenceMeanS },
	},
	{
		Key: "gap", Title: "Serving gap", Column: "Serving gap", Unit: figure.InSeconds, Uses: InGroupTable | PageOnly,
		Value: func(g *Group) *float64 { return g.ServingGapMeanS },
	},
	{
		Key: "client_queue", Title: "Time in the client's queue", Column: "Client queue", Unit: figure.InSeconds, Uses: InGroupTable | PageOnly,
		Value: func(g *Group) *float64 { return g.ClientQueueMeanS },
	},
	{
		Key: "throughput", Title: "Throughput", Column: "Throughput", Unit: figure.PerSecond, Uses: Followed | InGroupTable, HigherIsBetter: true,
		Value: (*Group).Throughput,
	},
	{
		Key: "concurrency", Title: "Requests in flight", Column: "In flight", Unit: figure.AsNumber, Uses: InGroupTable,
		Value: func(g *Group) *float64 { return g.Concurrency },
	},
	{
		Key: "wall", Title: "Wall time", Column: "Wall", Unit: figure.InSeconds, Uses: InGroupTable | PageOnly,
		Value: func(g *Group) *float64 { return g.MachineWallS },
	},
	{
		Key: "ttft", Title: "Time to first token", Column: "TTFT mean", Unit: figure.InSeconds, Uses: Compared | Followed | InTokenTable,
		Value:  func(g *Group) *float64 { return g.TTFTMeanS },
		sample: func(g *Group) stats.Moments { return g.facts.TTFT.Moments() },
	},
	{
		Key: "ttft_p50", Title: "Median time to first token", Column: "TTFT p50", Unit: figure.InSeconds, Uses: InTokenTable,
		Value: func(g *Group) *float64 { return g.TTFTP50S },
	},
	{
		Key: "ttft_p95", Title: "p95 time to first token", Column: "TTFT p95", Unit: figure.InSeconds, Uses: Compared | Followed | InTokenTable | PageOnly,
		Value: func(g *Group) *float64 { return g.TTFTP95S },
	},
	{
		Key: "ttft_p99", Title: "p99 time to first token", Column: "TTFT p99", Unit: figure.InSeconds, Uses: Compared | Followed | InTokenTable | Tail,
		Value: func(g *Group) *float64 { return g.TTFTP99S },
	},
	{
		Key: "tpot", Title: "Time per output token", Column: "TPOT mean", Unit: figure.InSeconds, Uses: Compared | Followed | InTokenTable,
		Value:  func(g *Group) *float64 { return g.TPOTMeanS },
		sample: func(g *Group) stats.Moments { return g.facts.TPOT.Moments() },
	},
	{
		Key: "tpot_p50", Title: "Median time per output token", Column: "TPOT p50", Unit: figure.InSeconds, Uses: InTokenTable,
		Value: func(g *Group) *float64 { return g.TPOTP50S },
	},
	{
		Key: "tpot_p95", Title: "p95 time per output token", Column: "TPOT p95", Unit: figure.InSeconds, Uses: Compared | Followed | InTokenTable | PageOnly,
		Value: func(g *Group) *float64 { return g.TPOTP95S },
	},
	{
		Key: "tpot_p99", Title: "p99 time per output token", Column: "TPOT p99", Unit: figure.InSeconds, Uses: Compared | Followed | InTokenTable | Tail,
		Value: func(g *Group) *float64 { return g.TPOTP99S },
	},
	{
		Key: "itl_p99", Title: "p99 gap between tokens", Column: "ITL p99", Unit: figure.InSeconds, Uses: Compared | Followed | InTokenTable | Tail,
		Value: func(g *Group) *float64 { return g.ITLP99S },
	},
	{
		Key: "tokens_per_s", Title: "Output tokens a second", Column: "Output", Unit: figure.TokenRate, Uses: Compared | Followed | InTokenTable, HigherIsBetter: true,
		Value: func(g *Group) *float64 { return g.OutputTokensPerS },
	},
	{
		Key: "contention", Title: "Latency against the baseline", Unit: figure.AsRatio, Uses: Followed,
		Value: func(g *Group) *float64 {
			if g.IsBaseline {
				return nil
			}
			return stats.Divide(g.LatencyMeanS, g.base.LatencyMeanS)
		},
	},
	{
		Key: "failures", Title: "Failure rate", Unit: figure.AsShare, Uses: Followed,
		Value: func(g *Group) *float64 {
			if g.SummaryOnly && g.Completed+g.Failed == 0 {
				return nil // the tool's summary does not count its requests
			}
			return &g.FailureRate
		},
	},
}
