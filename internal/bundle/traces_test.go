package bundle_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/facts"
	"stallwatch/internal/gpu"
	"stallwatch/internal/testkit"
)

func database(t *testing.T, statements string) string {
	path := filepath.Join(t.TempDir(), "made.sqlite")
	db, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), statements)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

const export = `
	PRAGMA journal_mode = wal;
	CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
	INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'ncclDevKernel_SendRecv'), (3, 'cudaMalloc'), (4, 'HF_TOKEN=hidden');
	CREATE TABLE META_DATA_CAPTURE (name, value);
	INSERT INTO META_DATA_CAPTURE VALUES ('ENV', 'HF_TOKEN=hidden');
	CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (demangledName, deviceId, start, "end");
	INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1, 0, 100, 200), (2, 0, 150, 260), (1, 1, 100, 110);
	CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, "end", deviceId);
	INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (400, 500, 0);
	CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, "end", nameId);
	INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (250, 390, 3);
	CREATE TABLE NVTX_EVENTS (start, "end", text, textId);
	INSERT INTO NVTX_EVENTS VALUES (90, 510, 'ProfilerStep#1', NULL), (95, NULL, 'a mark', NULL);
	CREATE VIEW CUPTI_ACTIVITY_KIND_MEMCPY AS WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT start, start AS "end", 0 AS deviceId FROM n;`

func TestAnNsightExport(t *testing.T) {
	content := database(t, export)
	files := testkit.Files{"a.sqlite": content, "b.sqlite.gz": string(testkit.Gzip(t, []byte(content))), "other.db": database(t, "CREATE TABLE t (x)")}
	folder, scratch := files.Folder(t), t.TempDir()
	for _, path := range []string{folder, testkit.Save(t, "b.tar", files.Tar(t))} {
		a, err := bundle.Collect(t.Context(), archive.Source{Path: path}, bundle.Options{TempDir: scratch})
		require.NoError(t, err)
		require.Empty(t, a.Warnings)
		require.Len(t, a.Traces, 2)
		for _, trace := range a.Traces {
			require.Len(t, trace.Devices, 2)
			require.Equal(t, gpu.Times{Span: 400, Compute: 200, Comm: 110, ExposedComm: 60, Idle: 140}, trace.Devices[0].Times)
			require.Equal(t, "cudaMalloc", trace.Devices[0].Gaps[0].HostOp)
			require.Equal(t, 1, trace.Steps.N)
		}
		recording, err := bundle.Reopen(t.Context(), archive.Source{Path: path}, bundle.Options{TempDir: scratch}, "a.sqlite")
		require.NoError(t, err)
		var shown bytes.Buffer
		require.NoError(t, recording.WriteTrace(&shown))
		require.NoError(t, json.NewEncoder(&shown).Encode(a))
		require.Contains(t, shown.String(), "ncclDevKernel_SendRecv")
		require.NotContains(t, shown.String(), "hidden")
	}
	for path, want := range map[string]int{folder: 3, scratch: 0} {
		left, err := os.ReadDir(path)
		require.NoError(t, err)
		require.Len(t, left, want)
	}

	_, err := bundle.Collect(t.Context(), archive.Source{Path: folder}, bundle.Options{MaxSpill: 1000})
	require.ErrorContains(t, err, "the limit of 1.00 kB (--max-spill)")

	a := collect(t, testkit.Files{"results.jsonl": three, "cut.sqlite": content[:len(content)/2]}.Folder(t))
	require.Contains(t, a.Warnings[0].Message, "malformed")
	require.Empty(t, a.Traces[0].Devices)
}

func TestAnNsightReportIsConvertedOrExplained(t *testing.T) {
	content := database(t, export)
	files := testkit.Files{"it's.nsys-rep": "NVIDIA Tegra Profiler Report\x00\x00"}
	with := func(script string) *facts.Analysis {
		program := testkit.Save(t, "nsys", []byte("#!/bin/sh\n"+script))
		require.NoError(t, os.Chmod(program, 0o700))
		a, err := bundle.Collect(t.Context(), archive.Source{Path: files.Folder(t)}, bundle.Options{Nsys: program})
		require.NoError(t, err)
		return a
	}
	converts := `while [ "$1" != --output ]; do shift; done; grep -q Tegra "$3" && cp '` + testkit.Save(t, "export", []byte(content)) + `' "$2"`
	require.Len(t, with(converts).Traces[0].Devices, 2)
	require.Contains(t, with("echo made by a newer version; exit 1").Warnings[0].Message, "nsys export failed: made by a newer version")

	files["it's.sqlite"] = content
	both := with(converts)
	require.Equal(t, []bool{false, true}, []bool{both.Traces[0].Opened, both.Traces[1].Opened})

	t.Setenv("PATH", t.TempDir())
	require.Empty(t, collect(t, files.Folder(t)).Warnings)
	delete(files, "it's.sqlite")
	require.Contains(t, collect(t, files.Folder(t)).Warnings[0].Message, `nsys export --type sqlite './it'\''s.nsys-rep'`)
}

// twoProcesses each call their GPU 0, and number their launches from 1. The second has plain NVTX ranges, and no PyTorch.
const twoProcesses = `
	CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
	INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'cudaLaunchKernel_v7000');
	CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
	INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (4, 0, 100), (5, 0, 200);
	CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (demangledName, deviceId, globalPid, correlationId, start, "end");
	INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES
		(1, 0, (1 << 48) + (100 << 24), 1, 100, 200), (1, 0, (1 << 48) + (100 << 24), 2, 300, 350), (1, 0, (1 << 48) + (200 << 24), 1, 200, 230);
	CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (nameId, globalTid, correlationId, start, "end");
	INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
		(2, (1 << 48) + (100 << 24) + 1, 1, 20, 30), (2, (1 << 48) + (100 << 24) + 1, 2, 270, 290), (2, (1 << 48) + (200 << 24) + 1, 1, 20, 30);
	CREATE TABLE NVTX_EVENTS (text, globalTid, start, "end");
	INSERT INTO NVTX_EVENTS VALUES
		('forward, op_id = 1', (1 << 48) + (100 << 24) + 1, 5, 50),
		('aten::mm, seq = 1, op_id = 2, sizes = [[2, 3], [3, 5]], input_op_ids = [(0,0), (0,0)]', (1 << 48) + (100 << 24) + 1, 10, 40),
		('aten::mm, seq = 2, op_id = 3', (1 << 48) + (100 << 24) + 1, 260, 295),
		('solve', (1 << 48) + (200 << 24) + 1, 10, 40);`

func TestAnNsightExportHasOperatorsAndEachProcesssOwnGPU(t *testing.T) {
	trace := collect(t, testkit.Files{"a.sqlite": database(t, twoProcesses)}.Folder(t)).Traces[0]
	first, second := trace.Devices[0], trace.Devices[1]
	require.Equal(t, []int{4, 5}, []int{first.ID, second.ID})
	require.Equal(t, gpu.IdleCauses{LateLaunch: 70, InLaunch: 20, Queued: 10}, *first.IdleCauses)
	require.Equal(t, []any{"forward", int64(100)}, []any{first.Annotations[0].Name, first.Annotations[0].Time})
	multiply, solve := trace.Operators[0], trace.Operators[1]
	require.Equal(t, []any{"aten::mm", 2, int64(150), 60.0}, []any{multiply.Name, multiply.Count, multiply.Time, multiply.Flops})
	require.Equal(t, []any{"solve", int64(30)}, []any{solve.Name, solve.Time})

	// Processes that share a GPU keep their number for it, with the name of the one that it is.
	shared := strings.Replace(twoProcesses, "(5, 0, 200)", "(4, 0, 200)", 1) + `CREATE TABLE TARGET_INFO_GPU (id, name); INSERT INTO TARGET_INFO_GPU VALUES (0, 'T400'), (4, 'H100');`
	devices := collect(t, testkit.Files{"a.sqlite": database(t, shared)}.Folder(t)).Traces[0].Devices
	require.Equal(t, []any{1, 0, "H100"}, []any{len(devices), devices[0].ID, devices[0].Name})
}

func TestAnOldExportDoesNotStandInForItsReport(t *testing.T) {
	folder := testkit.Files{"a.nsys-rep": "NVIDIA Tegra Profiler Report\x00", "a.sqlite": database(t, export)}.Folder(t)
	program := testkit.Save(t, "nsys", []byte("#!/bin/sh\n"+`while [ "$1" != --output ]; do shift; done; cp '`+testkit.Save(t, "new", []byte(database(t, twoProcesses)))+`' "$2"`))
	require.NoError(t, os.Chmod(program, 0o700))
	a, err := bundle.Collect(t.Context(), archive.Source{Path: folder}, bundle.Options{Nsys: program})
	require.NoError(t, err)
	require.Equal(t, []bool{true, false}, []bool{a.Traces[0].Opened, a.Traces[1].Opened})
	require.Contains(t, a.Warnings[0].Message, "it is not an export of a.nsys-rep")

	t.Setenv("PATH", t.TempDir())
	require.NoError(t, os.Chtimes(filepath.Join(folder, "a.sqlite"), time.Time{}, time.Now().Add(-time.Hour)))
	a = collect(t, folder)
	require.True(t, a.Traces[1].Outdated)
	require.Contains(t, a.Warnings[1].Message, "is older than a.nsys-rep")
}

func TestAMergedTraceCountsEachRankOnce(t *testing.T) {
	files := testkit.Files{}
	var all []string
	for rank, operator := range []string{"aten::mm", "aten::bmm"} {
		p := &testkit.Profiler{} // each sees its GPU as 0, and they number their launches alike
		p.Steps(3, func() { p.Launch(operator, "gemm", float64(100+rank)) })
		files[fmt.Sprintf("id-TP-%d.trace.json", rank)] = testkit.Trace(p.Events()...)
		for _, event := range p.Events() {
			all = append(all, regexp.MustCompile(`"pid": (\d+)`).ReplaceAllString(event, fmt.Sprintf(`"pid": "[TP0%d] $1"`, rank)))
		}
	}
	files["merged-id.trace.json"] = testkit.Trace(all...)
	for _, missing := range []string{"none", "id-TP-1.trace.json", "id-TP-0.trace.json"} {
		delete(files, missing)
		a := collect(t, files.Folder(t))
		require.Equal(t, []facts.OperatorMean{{Name: "aten::bmm", Calls: 1.5, Time: 151_500}, {Name: "aten::mm", Calls: 1.5, Time: 150_000}}, a.Operators[0].PerTrace, missing)
		require.Len(t, a.Operators, 1)
		require.Equal(t, 6, a.Kernels[0].Totals[0].Count)
		require.Len(t, a.Warnings, min(1, len(files)-1))
	}
}
