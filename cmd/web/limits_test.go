package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/outbox"
	"stallwatch/gpuagent/spool"
	"stallwatch/internal/testkit"
)

const oneRow = `{"latency_s": 1}` + "\n"

// bomb is gzip that unpacks to head, and then so many mebibytes of filling.
func bomb(t *testing.T, head, filling string, mebibytes int) []byte {
	member := testkit.Gzip(t, bytes.Repeat([]byte(filling), 1<<20/len(filling)))
	return append(testkit.Gzip(t, []byte(head)), bytes.Repeat(member, mebibytes)...)
}

// sparseTar is a few blocks that hold one row and a hole up to size.
func sparseTar(t *testing.T, size int64) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	// archive/tar will not write these keys, so they are renamed afterwards.
	records := map[string]string{"GNU.spxrse.size": fmt.Sprint(size), "GNU.spxrse.numblocks": "1", "GNU.spxrse.map": fmt.Sprint("0,", len(oneRow))}
	require.NoError(t, w.WriteHeader(&tar.Header{Name: "results.jsonl", Size: int64(len(oneRow)), PAXRecords: records}))
	_, err := io.WriteString(w, oneRow)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return bytes.ReplaceAll(packed.Bytes(), []byte("spxrse"), []byte("sparse"))
}

func TestEachLimitOnABundleIsNamed(t *testing.T) {
	many, labels := testkit.Files{}, ""
	for i := range 11 {
		many[fmt.Sprint(i, ".jsonl")], labels = oneRow, labels+testkit.Rows(fmt.Sprint("d", i), "s", 0, nil, 1)
	}
	var manifest bytes.Buffer
	require.NoError(t, parquet.Write(&manifest, make([]struct {
		Duration float64 `parquet:"duration,dict"`
	}, 200_000)))
	inside := func(content []byte) testkit.Files { return testkit.Files{"inner.tar.gz": string(content)} }
	const unpacked = "it unpacks to more than the limit of 1.00 MB (--max-unpacked)"

	for name, c := range map[string]struct {
		bundle     []byte
		flag, want string
	}{
		"a gzip bomb":            {bomb(t, oneRow, " ", 4000), "--max-unpacked=1MB", unpacked},
		"a bomb in a zip":        {inside(bomb(t, oneRow, " ", 100)).Zip(t), "--max-unpacked=1MB", unpacked},
		"a bomb in a gzip tar":   {testkit.Gzip(t, inside(bomb(t, oneRow, " ", 100)).Tar(t)), "--max-unpacked=1MB", unpacked},
		"a tar's padding":        {bomb(t, string(traced(t, 2)), "\x00", 4000), "--max-unpacked=1MB", unpacked},
		"a zip's stated size":    {testkit.Files{"video": strings.Repeat("\x00", 2e6)}.Zip(t), "--max-unpacked=1MB", unpacked},
		"Parquet's rows":         {manifest.Bytes(), "--max-unpacked=1MB", unpacked},
		"a sparse petabyte":      {sparseTar(t, 1e15), "--max-ratio=1000000000000", "1.00 TB (--max-unpacked)"},
		"a sparse 100 GB":        {sparseTar(t, 1e11), "--max-ratio=200", "200 times its size (--max-ratio)"},
		"a tar's entries":        {many.Tar(t), "--max-entries=10", "more entries than the limit of 10 (--max-entries)"},
		"a zip's entries":        {many.Zip(t), "--max-entries=10", "(--max-entries)"},
		"SQLite":                 {bomb(t, "SQLite format 3\x00", "\x00", 4000), "--max-spill=1MB", "(--max-spill)"},
		"Parquet":                {bomb(t, "PAR1", "\x00", 4000), "--max-spill=1MB", "(--max-spill)"},
		"labels":                 {[]byte(labels), "--max-groups=10", "11 pairs of deployment and scenario, more than the limit of 10 (--max-groups)"},
		"rows without end":       {bomb(t, "", oneRow, 4000), "--max-memory=60MB", "more memory than the limit of 60.0 MB (--max-memory)"},
		"a line without end":     {bomb(t, `{"latency_s": 1, "success": true, "x": "`, "a", 20), "--max-line=1MB", "longer than the limit of 1.00 MB (--max-line)"},
		"brackets without end":   {[]byte(`{"latency_s": 1, "success": true, "x": ` + strings.Repeat("[", 21) + "\n"), "--max-nesting=20", "deeper than the limit of 20 (--max-nesting)"},
		"archives in an archive": {inside(testkit.Gzip(t, traced(t, 2))).Zip(t), "--max-entries=2", "is an archive inside the bundle, and was not opened"},
	} {
		t.Run(name, func(t *testing.T) {
			analyze := start(t, self, "analyze", testkit.Save(t, "bundle", c.bundle), c.flag)
			<-analyze.ended
			require.Contains(t, analyze.log(), c.want)
			require.Equal(t, 2, analyze.ProcessState.ExitCode())

			data, status := t.TempDir(), http.StatusRequestEntityTooLarge
			if strings.HasPrefix(name, "a line") || strings.HasPrefix(name, "brackets") || strings.HasPrefix(name, "archives") {
				status = http.StatusUnprocessableEntity // these only skip, and nothing else is there
			}
			s := serve(t, data, c.flag)
			require.Contains(t, s.json(status, http.MethodPost, reportsWaited, c.bundle)["error"], c.want)
			s.stop()
			require.Empty(t, leftovers(t, data))
		})
	}
	refuse(t, "(--max-entries)", "analyze", many.Folder(t), "--max-entries=10")
	succeed(t, "analyze", testkit.Save(t, "bundle", many.Tar(t)), "--max-entries=11")
}

func TestEachLimitOnAPostIsNamed(t *testing.T) {
	s := serve(t, t.TempDir(), "--max-upload=1kB", "--max-batch=2MB", "--max-ranks=2", "--max-sources=3")
	refused := func(path string, body []byte) any {
		return s.json(http.StatusRequestEntityTooLarge, http.MethodPost, path, body)["error"]
	}
	require.Contains(t, refused(reports, traced(t, 2)), "1.00 kB (--max-upload)")
	require.Contains(t, refused(spansOf("r"), bomb(t, "", "\n", 500)), "2.00 MB (--max-batch)")
	s.json(http.StatusOK, http.MethodPost, spansOf("r"), bomb(t, "", "\n", 1))

	var lines []byte
	for _, sender := range []testkit.Sender{{Source: "a"}, {Source: "b", Rank: 1}, {Source: "c", Rank: 2}, {Source: "d"}, {Source: "e"}} {
		sender.Steps(1, 1, 0)
		lines = append(lines, sender.Take()...)
	}
	require.Equal(t, []any{
		object{"line": 3.0, "message": "the run would have more ranks than the limit of 2 (--max-ranks)"},
		object{"line": 5.0, "message": "the run would have more sources than the limit of 3 (--max-sources)"},
	}, s.json(http.StatusOK, http.MethodPost, spansOf("r"), lines)["rejected"])
}

func TestTheAgentLosesNothingToTheLimits(t *testing.T) {
	s := serve(t, t.TempDir(), "--max-batch=1MB", "--max-rate=4", "--log-level=debug")
	folder := spool.Spool(t.TempDir())
	_, err := folder.NewWriter("r", 1e9, nil).Append(spool.Step, steps("a", 25_000))
	require.NoError(t, err)
	soon(t, "a refusal", func() bool {
		status, reply, _ := s.try(t.Context(), http.MethodGet, "/runs", nil)
		return status == http.StatusTooManyRequests && bytes.Contains(reply, []byte("4 a second (--max-rate)"))
	})
	s.page("/healthz")

	agent, err := client.New(s.url, "")
	require.NoError(t, err)
	receipt, err := outbox.Flush(t.Context(), folder, agent, time.Minute, log.New(t.Output(), "", 0))
	require.NoError(t, err)
	require.Equal(t, client.Receipt{Stored: 25_000}, receipt)
	require.Contains(t, s.log(), "spans status=413")
	soon(t, "the run", func() bool {
		_, reply, _ := s.try(t.Context(), http.MethodGet, "/api/v1/runs/r", nil)
		return bytes.Contains(reply, []byte(`"step_count": 25000`))
	})
}

func TestSlowUploadsLastAndIdleConnectionsDoNot(t *testing.T) {
	data := t.TempDir()
	nsys, bundle := fakeNsys(t, "sleep 1.5; exit 1") // so the wait for the answer is longer than the limit too
	s := serve(t, data, "--max-idle=1s", nsys)
	const post = "POST /api/v1/reports HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n"
	idlers := map[net.Conn]string{}
	for sent, want := range map[string]string{
		"": "", "GET / HTTP/1.1\r\n": "", "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n": "200 OK",
		post + "a start": "(--max-idle)", strings.Replace(post, "reports", "unread", 1): "404",
	} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.url, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, sent)
		require.NoError(t, err)
		idlers[conn] = want
	}

	body, feed := io.Pipe()
	go func() {
		for rest := bytes.NewBuffer(bundle); rest.Len() > 0; time.Sleep(100 * time.Millisecond) {
			_, _ = feed.Write(rest.Next(len(bundle) / 15))
		}
		_ = feed.Close()
	}()
	status, reply, err := s.try(t.Context(), http.MethodPost, reportsWaited, body)
	require.NoError(t, err)
	require.Equal(t, http.StatusCreated, status, "%s", reply)

	for conn, want := range idlers {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
		reply, err := io.ReadAll(conn)
		require.NoError(t, err)
		require.Contains(t, string(reply), want)
	}
	s.stop()
	require.Empty(t, leftovers(t, data))
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	ours, theirs := net.Pipe()
	go func() { _, _ = io.CopyN(io.Discard, theirs, 100<<10) }()
	written, err := writeTimeoutConn{ours, 500 * time.Millisecond}.Write(make([]byte, 1<<20))
	require.ErrorContains(t, err, "timeout")
	require.Equal(t, 100<<10, written)
}
