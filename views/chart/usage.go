package chart

import (
	"fmt"
	"time"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/figure"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/usage"
)

const maxDays = 366

// UsageByDay stacks each day's waste on its training. A day with no use keeps its place.
func UsageByDay(days []*usage.Day) *Chart {
	if len(days) == 0 {
		return nil
	}
	byDate := map[string]usage.Amount{}
	for _, day := range days {
		byDate[day.Date] = day.Amount
	}
	last, _ := time.Parse(time.DateOnly, days[len(days)-1].Date) // Sum wrote it in this layout
	var dates []string
	var trained, wasted []opts.BarData
	for back := maxDays - 1; back >= 0; back-- {
		date := last.AddDate(0, 0, -back).Format(time.DateOnly)
		if date < days[0].Date {
			continue
		}
		amount := byDate[date]
		tip := fmt.Sprintf("%s\n%s GPU hours\n%s wasted", date, figure.Number(amount.GPUHours), figure.Number(amount.WastedHours))
		dates = append(dates, date)
		trained = append(trained, opts.BarData{Name: tip, Value: trim(amount.GPUHours - amount.WastedHours)})
		wasted = append(wasted, opts.BarData{Name: tip, Value: trim(amount.WastedHours)})
	}
	p := newXY("day (UTC)", "GPU hours").withLegend()
	p.XAxisList[0].Type = "category"
	p.SetXAxis(dates)
	p.add(charts.SingleSeries{Name: "training", Type: "bar", Stack: "all", BarMaxWidth: "40", Color: categoryColour(goodput.Step), Data: trained})
	p.add(charts.SingleSeries{Name: "waste", Type: "bar", Stack: "all", Color: categoryColour(goodput.DataLoading), Data: wasted})
	if dates[0] > days[0].Date {
		return p.done(fmt.Sprintf("The chart has the last %d days.", maxDays))
	}
	return p.done()
}
