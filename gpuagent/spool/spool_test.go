package spool

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func countLine(dropped int) []byte { return fmt.Appendf(nil, "dropped %d\n", dropped) }

// noise is lines that compress to about 20 bytes each.
func noise(word string, count int) (lines []byte) {
	for range count {
		lines = fmt.Appendf(lines, "%s %s\n", word, rand.Text())
	}
	return lines
}

func add(t *testing.T, w *Writer, class Class, lines []byte) {
	rest, err := w.Append(class, lines)
	assert.NoError(t, err)
	assert.Empty(t, rest)
}

// drain empties a spool, and returns each run's lines.
func drain(t *testing.T, s Spool) map[string]string {
	segments, err := s.List()
	require.NoError(t, err)
	runs := map[string]string{}
	for _, segment := range segments {
		if lines, missing, err := segment.Take(); !IsGone(err) {
			require.NoError(t, err)
			require.Zero(t, missing)
			require.NoError(t, segment.Remove())
			runs[segment.Run] += string(lines)
		}
	}
	return runs
}

func dropped(lines string) (total int) {
	for line := range strings.Lines(lines) {
		var count int
		_, _ = fmt.Sscanf(line, "dropped %d", &count)
		total += count
	}
	return total
}

func size(t *testing.T, s Spool) (total int64) {
	segments, err := s.List()
	require.NoError(t, err)
	for _, segment := range segments {
		info, err := os.Stat(segment.Path())
		require.NoError(t, err)
		total += info.Size()
	}
	return total
}

func TestAnyRunNameStaysInsideTheSpool(t *testing.T) {
	parent := t.TempDir()
	s, want := Spool(filepath.Join(parent, "spool")), map[string]string{}
	for _, run := range []string{"../../up", "/root", ".hidden", "a%2Fb", "a/b", "a+b c", strings.Repeat("é", 100)} {
		add(t, s.NewWriter(run, 1e6, countLine), Step, []byte(run+"\n"))
		want[run] = run + "\n"
	}
	assert.Equal(t, want, drain(t, s))
	s.Tidy()
	left, _ := filepath.Glob(filepath.Join(parent, "*/*/*"))
	assert.Empty(t, left)
}

func TestAppendsShareAFileAndStepsComeFirst(t *testing.T) {
	s := Spool(t.TempDir())
	w := s.NewWriter("r", 1e6, countLine)
	for range 3 {
		add(t, w, Detail, []byte("phase\n"))
		add(t, w, Step, []byte("step\n"))
	}
	segments, err := w.Segments()
	require.NoError(t, err)
	assert.Len(t, segments, 2)
	assert.Equal(t, "step\nstep\nstep\nphase\nphase\nphase\n", drain(t, s)["r"])
}

func TestReaderThatRacesTheWriterMissesNothing(t *testing.T) {
	s, done, want := Spool(t.TempDir()), make(chan struct{}), noise("step", 300)
	go func() {
		defer close(done)
		w := s.NewWriter("r", 1e9, countLine)
		for line := range bytes.Lines(want) {
			// Such a reader can take a segment in each of the writer's tries, which the outbox then repeats.
			for rest, _ := w.Append(Step, line); rest != nil; {
				rest, _ = w.Append(Step, rest)
			}
		}
	}()
	got := ""
	for range 200 {
		got += drain(t, s)["r"]
		s.Tidy()
		time.Sleep(200 * time.Microsecond)
	}
	<-done
	got += drain(t, s)["r"]
	for line := range strings.Lines(string(want)) {
		require.Contains(t, got, line)
	}
}

func TestDamageCostsOnlyItsOwnAppend(t *testing.T) {
	appends := [][]byte{noise("a", 10), noise("b", 20), noise("c", 30)}
	for name, c := range map[string]struct {
		damage  func([]byte) []byte
		want    []byte
		missing int
	}{
		"a killed writer's torn append": {func(b []byte) []byte { return append(b, b[:50]...) }, bytes.Join(appends, nil), 0},
		"a flipped bit":                 {func(b []byte) []byte { b[len(b)/3] ^= 1; return b }, slices.Concat(appends[0], appends[2]), 20},
		"cut short":                     {func(b []byte) []byte { return b[:len(b)-9] }, slices.Concat(appends[0], appends[1]), 30},
		"zeroed":                        {func(b []byte) []byte { return make([]byte, len(b)) }, nil, 60},
	} {
		w := Spool(t.TempDir()).NewWriter("r", 1e6, countLine)
		for _, lines := range appends {
			add(t, w, Step, lines)
		}
		segments, _ := w.Segments()
		packed, err := os.ReadFile(segments[0].Path())
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(segments[0].Path(), c.damage(packed), 0o666))
		lines, missing, err := segments[0].Take()
		require.NoError(t, err)
		assert.Equal(t, string(c.want), string(lines), name)
		assert.Equal(t, c.missing, missing, name)
	}
}

func TestFullSpoolGivesUpDetailsThenStepsAndCountsThem(t *testing.T) {
	const limit = 50_000
	s := Spool(t.TempDir())
	add(t, s.NewWriter("old", limit, countLine), Detail, noise("phase", 1000))
	w := s.NewWriter("new", limit, countLine)
	for range 40 {
		add(t, w, Detail, noise("phase", 100))
		add(t, w, Step, noise("step", 100))
		require.NoError(t, w.ReportDrops(false))
		require.LessOrEqual(t, size(t, s), int64(limit))
	}
	add(t, w, Event, []byte("job_end\n"))
	require.NoError(t, w.ReportDrops(true))

	runs := drain(t, s)
	steps := strings.Count(runs["new"], "step ")
	assert.Equal(t, "dropped 1000\n", runs["old"])
	assert.NotContains(t, runs["new"], "phase ")
	assert.Contains(t, runs["new"], "job_end")
	assert.Greater(t, steps, 2000)
	assert.Equal(t, 8000-steps, dropped(runs["new"]))

	add(t, w, Detail, []byte("phase\n"))
	assert.Equal(t, "phase\n", drain(t, s)["new"], "delivery makes room again")
}
