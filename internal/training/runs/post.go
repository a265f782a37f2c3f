package runs

import (
	"context"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/span"
)

// maxRejections is how many rejected lines a reply lists.
const maxRejections = 1000

// Post stores the new records among body's lines. Even an empty body counts as contact.
func (k *Keeper) Post(ctx context.Context, name string, body []byte) (span.Reply, error) {
	reply := span.Reply{Rejected: []span.Rejection{}}
	err := k.withRun(ctx, name, func(ctx context.Context, run *openRun) error {
		if run.hasExpired() {
			return ErrExpired
		}
		note, err := k.noteOfDeletion(ctx, name, run)
		if err != nil {
			return err
		}
		fresh, err := k.addLines(run.accounts, body, &reply)
		if err != nil {
			return err
		}
		var batch []byte
		if reply.Accepted > 0 || note != nil {
			batch = encoder.EncodeAll(append(note, fresh...), nil)
		}
		run.entry, err = k.store.AppendBatch(ctx, name, k.Now(), batch)
		if err != nil {
			return err
		}
		run.unsaved += reply.Accepted
		if run.unsaved >= saveAfter {
			k.save(ctx, name, run)
		}
		return nil
	})
	return reply, err
}

// addLines adds body's records to the accounts, counts each line in reply, and returns the lines that were new.
func (k *Keeper) addLines(accounts *goodput.Run, body []byte, reply *span.Reply) ([]byte, error) {
	var parser span.Parser
	now := k.Now()
	fresh := make([]byte, 0, len(body)+1)
	for number, line := range span.Lines(body) {
		record, err := parser.Parse(line)
		if err == nil {
			err = checkTime(&record, now)
		}
		if err == nil {
			err = k.Limits.admit(accounts, &record)
		}
		if err != nil {
			reply.RejectedCount++
			if len(reply.Rejected) < maxRejections {
				reply.Rejected = append(reply.Rejected, span.Rejection{Line: number, Message: err.Error()})
			}
			continue
		}
		isNew, err := accounts.Add(&record)
		if err != nil {
			return nil, err
		}
		if !isNew {
			reply.Duplicates++
			continue
		}
		reply.Accepted++
		fresh = append(fresh, line...)
		fresh = append(fresh, '\n')
	}
	return fresh, nil
}
