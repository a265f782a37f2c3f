package goodput

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

const (
	// An agent reports every five seconds. One that has not for this long has lost its host, or its way to the server.
	unheardAfter = int64(15 * time.Second)
	// These bound what is kept of one agent. Later pauses are left out, and the oldest breaks in contact closed.
	maxPauses = 200
	maxBreaks = 100
)

// interval is a stretch of time.
type interval struct{ From, To int64 }

func (i interval) length() int64 { return max(0, i.To-i.From) }

func (i interval) within(from, to int64) interval { return interval{max(i.From, from), min(i.To, to)} }

// watchLog is what the agents have reported of their ranks' progress.
type watchLog struct {
	Agents map[string]*agentLog // by source
	// Changed is set until the stalls have been worked out again.
	Changed bool
	Stalls  []stall // in order of time
	// CommandStarted is the last time that an agent started its command.
	CommandStarted int64
}

type agentLog struct {
	Heard  []interval // when it reported without a break, in order
	Pauses map[int]*overdue
}

// overdue is a pause that one agent found far too long.
type overdue struct {
	Time    interval
	Ended   bool
	Ranks   []trouble.Rank
	RanksAt int64
}

// stall is a time in which all of a job's agents found it overdue, or could not be heard.
type stall struct {
	Time  interval
	Ended bool
	Ranks []trouble.Rank
}

func (w *watchLog) add(record *span.Record) {
	report, err := trouble.ParseReport(record.Attrs, record.Start)
	if err != nil {
		return
	}
	if w.Agents == nil {
		w.Agents = map[string]*agentLog{}
	}
	agent := w.Agents[record.Source]
	if agent == nil {
		agent = &agentLog{Pauses: map[int]*overdue{}}
		w.Agents[record.Source] = agent
	}
	agent.hear(record.Start)
	if report.Pause != nil {
		agent.addPause(report.Pause, record.Start)
	}
	w.Changed = true
}

func (a *agentLog) hear(at int64) {
	i, _ := slices.BinarySearchFunc(a.Heard, at, func(heard interval, at int64) int { return cmp.Compare(heard.From, at) })
	a.Heard = slices.Insert(a.Heard, i, interval{at, at})
	joined := a.Heard[:1]
	for n, heard := range a.Heard[1:] {
		last := &joined[len(joined)-1]
		if heard.From-last.To <= unheardAfter || n+maxBreaks < len(a.Heard)-1 {
			last.To = max(last.To, heard.To)
		} else {
			joined = append(joined, heard)
		}
	}
	a.Heard = joined
}

func (a *agentLog) addPause(pause *trouble.Pause, at int64) {
	known := a.Pauses[pause.Number]
	if known == nil && len(a.Pauses) >= maxPauses {
		return
	}
	if known == nil {
		known = &overdue{}
		a.Pauses[pause.Number] = known
	}
	// The report of its end has the exact times, and may be dated a little before the one that came before it.
	if pause.Ended || (!known.Ended && at >= known.Time.To) {
		known.Time = interval{pause.FromNS, at}
		known.Ended = pause.Ended
	}
	if len(pause.Ranks) > 0 && at >= known.RanksAt {
		known.Ranks = pause.Ranks
		known.RanksAt = at
	}
}

// pauseDuring is the agent's pause that shares the most with a time, or nil.
func (a *agentLog) pauseDuring(during interval) (found *overdue) {
	var most int64
	for _, pause := range a.Pauses {
		if shared := pause.Time.within(during.From, during.To).length(); shared > most {
			found, most = pause, shared
		}
	}
	return found
}

// lastHeard is the time of its last report up to a time, or 0.
func (a *agentLog) lastHeard(until int64) int64 {
	for _, heard := range slices.Backward(a.Heard) {
		if heard.From <= until {
			return min(heard.To, until)
		}
	}
	return 0
}

// findStalls joins the agents' pauses.
func (w *watchLog) findStalls() (stalls []stall) {
	var agents []*agentLog
	for _, source := range slices.Sorted(maps.Keys(w.Agents)) {
		agents = append(agents, w.Agents[source])
	}
	joined := map[*overdue]bool{}
	for _, agent := range agents {
		for _, number := range slices.Sorted(maps.Keys(agent.Pauses)) {
			if pause := agent.Pauses[number]; !joined[pause] {
				if found, ok := join(pause, agents, joined); ok {
					stalls = append(stalls, found)
				}
			}
		}
	}
	slices.SortFunc(stalls, func(a, b stall) int { return cmp.Compare(a.Time.From, b.Time.From) })
	for i := 1; i < len(stalls); i++ { // no instant counts twice
		stalls[i].Time.From = max(stalls[i].Time.From, stalls[i-1].Time.To)
		stalls[i].Time.To = max(stalls[i].Time.To, stalls[i].Time.From)
	}
	return stalls
}

// join makes a stall of a pause, unless another agent was there and had no complaint: its ranks were at work,
// or in something that may take that long, and the rest were waiting for them.
func join(first *overdue, agents []*agentLog, joined map[*overdue]bool) (found stall, ok bool) {
	found.Time = first.Time
	var endedAt int64 = plusInf
	var others []*agentLog
	for _, agent := range agents {
		pause := agent.pauseDuring(first.Time)
		if pause == nil {
			others = append(others, agent)
			continue
		}
		joined[pause] = true
		found.Time.From = max(found.Time.From, pause.Time.From)
		found.Time.To = max(found.Time.To, pause.Time.To)
		found.Ranks = append(found.Ranks, pause.Ranks...)
		if pause.Ended {
			found.Ended = true
			endedAt = min(endedAt, pause.Time.To)
		}
	}
	found.Time.To = min(found.Time.To, endedAt)
	for _, agent := range others {
		isOfThisAttempt := agent.Heard[0].From <= found.Time.From+unheardAfter
		if isOfThisAttempt && found.Time.To-agent.lastHeard(found.Time.To) < unheardAfter {
			return found, false
		}
	}
	return found, found.Time.length() > 0
}
