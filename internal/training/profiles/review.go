package profiles

import (
	"context"
	"slices"
	"time"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/span"
)

const (
	// hearWithin is how long an agent has to say that it heard. It posts every ten seconds at least.
	hearWithin = 30 * time.Second
	// afterEnd is how long traces may follow a run's last post.
	afterEnd = 10 * time.Second
)

// review begins a new round if a rank heard too late, and stops waiting once no more traces can be expected.
func (d *Desk) review(ctx context.Context, p *Profile) error {
	d.changing.Lock()
	defer d.changing.Unlock()
	answers, err := d.answersOf(ctx, p)
	if err != nil {
		return err
	}
	run, err := d.runs.Read(ctx, p.Run, false)
	if err != nil {
		return err
	}
	if has(answers, span.TooLate) && p.Round < maxRounds && !run.Expired {
		position, err := d.runs.Position(ctx, p.Run)
		if err != nil {
			return err
		}
		if len(position.Ranks) > 0 {
			p.nextRound(position, d.runs.Now())
			return d.store.BeginRound(ctx, *p)
		}
	}

	status := run.Summary.Status
	hasEnded := (status == goodput.Finished || status == goodput.Failed) && d.since(run.Entry.Contact) >= afterEnd
	waited := d.since(p.RoundBegan)
	mayHear := has(answers, unheard) && waited < hearWithin
	mayTrace := has(answers, span.Heard) && waited < p.Allowed
	if (mayHear || mayTrace) && !hasEnded {
		return nil
	}
	for i := range answers {
		if hasEnded && (answers[i].Outcome == span.Heard || answers[i].Outcome == unheard) {
			answers[i].Outcome = span.Exited
		}
	}
	p.Problem = explain(answers)
	p.Status = Failed
	if has(answers, span.Traced) {
		p.Status = Packing
	}
	return d.store.SetProfileStatus(ctx, *p)
}

// since is the time from a moment on for which this server has been up.
func (d *Desk) since(moment time.Time) time.Duration {
	return min(d.runs.Now().Sub(moment), d.runs.Now().Sub(d.started))
}

// answersOf has an answer for each rank that was asked, in their order.
func (d *Desk) answersOf(ctx context.Context, p *Profile) ([]span.ProfileAnswer, error) {
	stored, err := d.store.Answers(ctx, p.ID)
	byRank := map[int]span.ProfileAnswer{}
	for _, answer := range stored {
		byRank[answer.Rank] = answer
	}
	var answers []span.ProfileAnswer
	for _, rank := range p.Ranks {
		answer, hasAnswered := byRank[rank]
		if !hasAnswered {
			answer = span.ProfileAnswer{Rank: rank, Outcome: unheard}
		}
		answers = append(answers, answer)
	}
	return answers, err
}

func has(answers []span.ProfileAnswer, outcome span.Outcome) bool {
	return slices.ContainsFunc(answers, func(a span.ProfileAnswer) bool { return a.Outcome == outcome })
}
