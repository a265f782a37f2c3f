package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/jsonscan"
	"stallwatch/internal/training/goodput"
)

const (
	shownEvents = 100 // rows
	shownAttrs  = 600 // characters
	shownValues = 3   // of an attribute that differs between ranks
	// Ranks that report the same event this close together share a row.
	together = 30 * time.Second
)

// eventRows groups events, the latest first. A row has each rank at most once.
func eventRows(events []goodput.Event) (rows [][]goodput.Event) {
	latestRow := map[string]int{}
	for _, e := range slices.Backward(events) {
		at, ok := latestRow[e.Name]
		if !ok || time.Duration(rows[at][0].AtNS-e.AtNS) > together ||
			slices.ContainsFunc(rows[at], func(other goodput.Event) bool { return other.Rank == e.Rank }) {
			at, rows = len(rows), append(rows, nil)
		}
		latestRow[e.Name], rows[at] = at, append(rows[at], e)
	}
	return rows[:min(len(rows), shownEvents)]
}

func eventTable(rows [][]goodput.Event) *table {
	t := newTable("Events", "Time (UTC)", "Event", "Ranks", "Details")
	for _, row := range rows {
		byRank := slices.SortedFunc(slices.Values(row), func(a, b goodput.Event) int { return a.Rank - b.Rank })
		t.add(text(instant(row[0].AtNS)), text(row[0].Name), text(rankRanges(byRank)), prose(eventDetails(byRank)))
	}
	return t
}

// rankRanges reads like "0–3, 7".
func rankRanges(byRank []goodput.Event) string {
	var ranges []string
	for first, i := 0, 1; i <= len(byRank); i++ {
		if i < len(byRank) && byRank[i].Rank == byRank[i-1].Rank+1 {
			continue
		}
		words := strconv.Itoa(byRank[first].Rank)
		if i-1 > first {
			words += "–" + strconv.Itoa(byRank[i-1].Rank)
		}
		ranges, first = append(ranges, words), i
	}
	return strings.Join(ranges, ", ")
}

// eventDetails lists each attribute with the distinct values that the ranks gave it.
func eventDetails(events []goodput.Event) string {
	var keys, parts []string
	values := map[string][]string{}
	for _, e := range events {
		jsonscan.Object(e.Attrs, 0, func(rawKey, raw []byte) {
			key, value := string(rawKey), string(raw)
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

func eventNote(rows [][]goodput.Event, total int64) string {
	if shown := len(slices.Concat(rows...)); int64(shown) < total {
		return fmt.Sprintf("The latest %d of %s.", shown, figure.Count(int(total)))
	}
	return "The latest come first."
}
