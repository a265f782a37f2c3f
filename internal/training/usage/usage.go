package usage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"stallwatch/internal/training/goodput"
)

const (
	secondsInHour = 3600
	secondsInDay  = 24 * secondsInHour
)

// Query selects the time from From up to To, of the runs that have all the tags. A nil end is open.
type Query struct {
	From *time.Time `json:"from"`
	To   *time.Time `json:"to"`
	Tags []string   `json:"with_tags"`
	// Price is that of a GPU hour, in any currency, or nil.
	Price *float64 `json:"price"`
}

// Charged is a run with its charge.
type Charged struct {
	Name string
	Tags []string
	Charge
}

// Amount is some GPU hours, and the part of them that was not training. Costs are null without a price.
type Amount struct {
	GPUHours    float64  `json:"gpu_hours"`
	WastedHours float64  `json:"wasted_gpu_hours"`
	Cost        *float64 `json:"cost"`
	WastedCost  *float64 `json:"wasted_cost"`
}

func (a *Amount) add(hours, wastedShare float64) {
	a.GPUHours += hours
	a.WastedHours += hours * wastedShare
}

func (a *Amount) setCosts(price *float64) {
	if price != nil {
		a.Cost = new(a.GPUHours * *price)
		a.WastedCost = new(a.WastedHours * *price)
	}
}

// Usage is what a period's GPU hours went to.
type Usage struct {
	Query
	Amount
	Categories map[string]float64 `json:"categories"` // in GPU hours
	Runs       []*Run             `json:"runs"`       // the most wasteful first
	ByTag      []*Tag             `json:"tags"`       // the largest first
	Days       []*Day             `json:"days"`       // those that had any use, in order
	// Uncounted is how many stored runs are missing, or are here with older figures, because they have yet to be read.
	Uncounted int `json:"uncounted_runs"`
}

// Run is one run's part.
type Run struct {
	Name string   `json:"name"`
	URL  string   `json:"url"` // for the caller to set
	Tags []string `json:"tags"`
	Amount
	// MainCause is its largest category of waste, and null if it has none.
	MainCause *string `json:"main_cause"`
}

// Tag is the part of the runs that have a tag. A run counts under each of its tags, and under "" if it has none.
type Tag struct {
	Tag  string `json:"tag"`
	Runs int    `json:"runs"`
	Amount
}

// Day is one day in UTC.
type Day struct {
	Date string `json:"day"`
	Amount
}

// Sum adds up the parts of runs that lie in a query's period. The runs must already have its tags.
func Sum(query Query, runs []Charged) *Usage {
	u := &Usage{Query: query, Categories: map[string]float64{goodput.Step: 0}, Runs: []*Run{}, ByTag: []*Tag{}, Days: []*Day{}}
	days := map[int64]*Day{}
	tags := map[string]*Tag{}
	for _, charged := range runs {
		wasted := max(0, 1-charged.Shares[goodput.Step])
		run := &Run{Name: charged.Name, Tags: charged.Tags}
		for _, hold := range charged.Holds {
			query.eachDay(hold, func(day int64, hours float64) {
				run.add(hours, wasted)
				entryOf(days, day).add(hours, wasted)
			})
		}
		if run.GPUHours == 0 {
			continue
		}
		if cause := charged.mainCause(); cause != "" {
			run.MainCause = &cause
		}
		u.Runs = append(u.Runs, run)
		u.add(run.GPUHours, wasted)
		for category, share := range charged.Shares {
			u.Categories[category] += run.GPUHours * share
		}
		names := charged.Tags
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			tag := entryOf(tags, name)
			tag.Tag = name
			tag.Runs++
			tag.add(run.GPUHours, wasted)
		}
	}
	for _, number := range slices.Sorted(maps.Keys(days)) {
		days[number].Date = time.Unix(number*secondsInDay, 0).UTC().Format(time.DateOnly)
		u.Days = append(u.Days, days[number])
	}
	u.ByTag = slices.AppendSeq(u.ByTag, maps.Values(tags))
	u.sortAndPrice()
	return u
}

func entryOf[K comparable, V any](entries map[K]*V, key K) *V {
	if entries[key] == nil {
		entries[key] = new(V)
	}
	return entries[key]
}

// eachDay gives a hold's GPU hours in the period, by the number of their day since 1970.
func (q Query) eachDay(hold Hold, add func(day int64, hours float64)) {
	// Times count from the hold's start, so that a whole hold keeps its exact length.
	from, to := 0.0, hold.Seconds
	if q.From != nil {
		from = max(from, float64(q.From.UnixMilli())/1000-hold.Start)
	}
	if q.To != nil {
		to = min(to, float64(q.To.UnixMilli())/1000-hold.Start)
	}
	for day := int64(math.Floor((hold.Start + from) / secondsInDay)); from < to; day++ {
		end := min(to, float64((day+1)*secondsInDay)-hold.Start)
		if end > from {
			add(day, float64(hold.GPUs)*(end-from)/secondsInHour)
			from = end
		}
	}
}

func (u *Usage) sortAndPrice() {
	slices.SortFunc(u.Runs, func(a, b *Run) int {
		return cmp.Or(cmp.Compare(b.WastedHours, a.WastedHours), cmp.Compare(b.GPUHours, a.GPUHours), cmp.Compare(a.Name, b.Name))
	})
	slices.SortFunc(u.ByTag, func(a, b *Tag) int { return cmp.Or(cmp.Compare(b.GPUHours, a.GPUHours), cmp.Compare(a.Tag, b.Tag)) })
	u.setCosts(u.Price)
	for _, run := range u.Runs {
		run.setCosts(u.Price)
	}
	for _, tag := range u.ByTag {
		tag.setCosts(u.Price)
	}
	for _, day := range u.Days {
		day.setCosts(u.Price)
	}
}
