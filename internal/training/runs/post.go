package runs

import (
	"context"

	"stallwatch/internal/training/span"
)

const maxRejections = 1000 // that a reply lists

// Post stores the new records among body's lines. Even an empty body counts as contact.
func (k *Keeper) Post(ctx context.Context, name string, body []byte) (span.Reply, error) {
	reply := span.Reply{Rejected: []span.Rejection{}}
	err := k.with(ctx, name, func(ctx context.Context, o *openRun) (err error) {
		if o.remains != nil {
			return ErrExpired
		}
		var parser span.Parser
		fresh := make([]byte, 0, len(body)+1)
		for number, line := range span.Lines(body) {
			record, err := parser.Parse(line)
			if err == nil {
				err = k.Limits.admit(o.accounts, &record)
			}
			if err != nil {
				if reply.RejectedCount++; reply.RejectedCount <= maxRejections {
					reply.Rejected = append(reply.Rejected, span.Rejection{Line: number, Message: err.Error()})
				}
				continue
			}
			isNew, err := o.accounts.Add(&record)
			if err != nil {
				return err
			}
			if isNew {
				reply.Accepted, fresh = reply.Accepted+1, append(append(fresh, line...), '\n')
			} else {
				reply.Duplicates++
			}
		}
		var batch []byte
		if reply.Accepted > 0 {
			batch = encoder.EncodeAll(fresh, nil)
		}
		if o.entry, err = k.store.AppendBatch(ctx, name, k.Now(), batch); err != nil {
			return err
		}
		if o.unsaved += reply.Accepted; o.unsaved >= saveAfter {
			k.save(ctx, name, o)
		}
		return nil
	})
	return reply, err
}
