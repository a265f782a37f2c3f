package testkit

import (
	"fmt"

	"stallwatch/internal/training/span"
)

// Watch adds an agent's reports that nothing is overdue, every five seconds.
func (s *Sender) Watch(from, to float64) {
	for at := from; at <= to; at += 5 {
		s.Add(span.Metric, "agent.watch", at, at).Attrs = []byte(`{}`)
	}
}

// Overdue adds an agent's report of its first pause. ranks is JSON, or "" for the report of the pause's end.
func (s *Sender) Overdue(from, at float64, ranks string) {
	rest := `"ended":true`
	if ranks != "" {
		rest = `"ranks":[` + ranks + `]`
	}
	s.Add(span.Metric, "agent.watch", at, at).Attrs = fmt.Appendf(nil, `{"pause":{"number":1,"from_ns":%d,%s}}`, Epoch*1e9+int64(from*1e9), rest)
}
