package rundoc

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/jsonscan"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/trouble"
)

const (
	shownEvents = 100 // rows
	shownAttrs  = 600 // characters
	shownValues = 3   // of an attribute that differs between ranks
	// Ranks that report the same event this close together share a row.
	together = 30 * time.Second
)

func events(detail *goodput.Detail) present.Section {
	table := present.NewTable("events", "Events", "Time (UTC)", "Event", "Ranks", "Details")
	shown := 0
	for _, row := range eventRows(detail.Events) {
		byRank := slices.SortedFunc(slices.Values(row), func(a, b goodput.Event) int { return a.Rank - b.Rank })
		table.Add(instant(row[0].AtNS), present.Name(row[0].Name), present.Name(rankRanges(byRank)), present.Prose(eventDetails(byRank)))
		shown += len(row)
	}
	intro := "The latest come first."
	if int64(shown) < detail.EventCount {
		intro = fmt.Sprintf("The latest %d of %s.", shown, figure.Count(int(detail.EventCount)))
	}
	return present.Section{ID: "events", Title: "What happened?", Intro: intro, In: present.Page, Tables: present.Tables(table)}
}

// eventRows groups events, the latest first. A row has each rank at most once.
func eventRows(events []goodput.Event) (rows [][]goodput.Event) {
	latestRow := map[string]int{}
	for _, e := range slices.Backward(events) {
		at, ok := latestRow[e.Name]
		if !ok || !joins(e, rows[at]) {
			at = len(rows)
			rows = append(rows, nil)
		}
		latestRow[e.Name] = at
		rows[at] = append(rows[at], e)
	}
	return rows[:min(len(rows), shownEvents)]
}

// joins reports whether an event is another rank's report of the same thing as a row's.
func joins(e goodput.Event, row []goodput.Event) bool {
	isNear := time.Duration(row[0].AtNS-e.AtNS) <= together
	return isNear && !slices.ContainsFunc(row, func(other goodput.Event) bool { return other.Rank == e.Rank })
}

func rankRanges(byRank []goodput.Event) string {
	var ranks []int
	for _, e := range byRank {
		ranks = append(ranks, e.Rank)
	}
	return trouble.Ranges(ranks)
}

// eventDetails lists each attribute with the distinct values that the ranks gave it.
func eventDetails(events []goodput.Event) string {
	var keys, parts []string
	values := map[string][]string{}
	for _, e := range events {
		jsonscan.Object(e.Attrs, 0, func(rawKey, raw []byte) {
			key, value := string(rawKey), string(raw)
			if key == "death" && e.Name == "job_end" { // it has a section of its own
				return
			}
			if raw[0] == '"' {
				value = jsonscan.Text(raw)
			}
			if values[key] == nil {
				keys = append(keys, key)
			}
			if len(values[key]) <= shownValues && !slices.Contains(values[key], value) {
				values[key] = append(values[key], value)
			}
		})
	}
	for _, key := range keys {
		if len(values[key]) > shownValues {
			values[key][shownValues] = "…"
		}
		parts = append(parts, key+": "+strings.Join(values[key], ", "))
	}
	details := []rune(strings.Join(parts, " · "))
	if len(details) > shownAttrs {
		details = append(details[:shownAttrs], '…')
	}
	return string(details)
}
