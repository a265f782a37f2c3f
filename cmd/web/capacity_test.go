package main

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	psutil "github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

// BenchmarkCapacity holds a real server under agents and open run pages for a minute. Each agent
// posts 64 records a second for 8 ranks, 4 agents make a run, and each page is fetched whole every 2 s.
func BenchmarkCapacity(b *testing.B) {
	for _, c := range []struct{ agents, readers int }{{200, 200}, {600, 50}, {1000, 20}} {
		b.Run(fmt.Sprintf("%d_agents_%d_readers", c.agents, c.readers), func(b *testing.B) {
			for b.Loop() {
				holdUnderLoad(b, c.agents, c.readers)
			}
		})
	}
}

func holdUnderLoad(b *testing.B, agents, readers int) {
	const seconds, ranks, hosts = 60, 8, 4
	runOf := func(agent int) string { return fmt.Sprint("run-", agent/hosts) }
	posts := make([][][]byte, agents) // made beforehand, since the load shares the server's cores
	for agent := range posts {
		senders := make([]testkit.Sender, ranks)
		for step := range seconds + 1 {
			var lines []byte
			for i := range senders {
				senders[i].Source, senders[i].Rank = fmt.Sprint(agent, "-", i), agent%hosts*ranks+i
				senders[i].Train(step, 1, float64(step), 0.02)
				lines = append(lines, senders[i].Take()...)
			}
			posts[agent] = append(posts[agent], testkit.Gzip(b, lines))
		}
	}
	s := serve(b, b.TempDir())
	for agent := range posts {
		s.text(http.StatusOK, http.MethodPost, spansOf(runOf(agent)), posts[agent][0])
	}

	var mutex sync.Mutex
	var group sync.WaitGroup
	began, delays := time.Now(), map[string][]time.Duration{}
	// A delay counts from when the request was due, so falling behind shows.
	repeat := func(method, path string, first, every time.Duration, body func(turn int) []byte) {
		for turn := 0; time.Duration(turn)*every < seconds*time.Second; turn++ {
			due := began.Add(first + time.Duration(turn)*every)
			time.Sleep(time.Until(due))
			status, _, err := s.try(b.Context(), method, path, bytes.NewReader(body(turn)))
			assert.Equal(b, http.StatusOK, status, err)
			mutex.Lock()
			delays[method] = append(delays[method], time.Since(due))
			mutex.Unlock()
		}
	}
	for agent := range agents {
		first := time.Second * time.Duration(agent) / time.Duration(agents)
		group.Go(func() {
			repeat(http.MethodPost, spansOf(runOf(agent)), first, time.Second, func(turn int) []byte { return posts[agent][turn+1] })
		})
	}
	for reader := range readers {
		first := 2 * time.Second * time.Duration(reader) / time.Duration(readers)
		group.Go(func() {
			repeat(http.MethodGet, "/runs/"+runOf(reader*hosts%agents), first, 2*time.Second, func(int) []byte { return nil })
		})
	}
	group.Wait()

	elapsed := time.Since(began).Seconds()
	b.ReportMetric(float64(agents*ranks*8*seconds)/elapsed, "records/s")
	for method, all := range delays {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, "ms/"+method+"-p50")
		b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "ms/"+method+"-p99")
	}
	memory, err := (&psutil.Process{Pid: int32(s.Process.Pid)}).MemoryInfo()
	require.NoError(b, err)
	b.ReportMetric(float64(memory.RSS)/(1<<20), "MiB")
	s.stop()
	b.ReportMetric((s.ProcessState.UserTime()+s.ProcessState.SystemTime()).Seconds()/elapsed, "cores")
}
