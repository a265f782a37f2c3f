package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

var checkout, _ = filepath.Abs("../..")

// manual is the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	paths, err := filepath.Glob(filepath.Join(checkout, "docs", "*.md"))
	require.NoError(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(checkout, "README.md")) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(text)
	}
	return pages
}

// programs builds the agent, and returns a folder with both programs.
func programs(t *testing.T) string {
	bin := t.TempDir()
	printed, err := exec.CommandContext(t.Context(), "go", "build", "-C", checkout, "-o", bin, "./gpuagent").CombinedOutput()
	require.NoError(t, err, "%s", printed)
	require.NoError(t, os.Symlink(self, filepath.Join(bin, "stallwatch")))
	return bin
}

// workplace has the files that the manual's commands name.
func workplace(t *testing.T) string {
	folder := testkit.Files{
		"results/P1/chat.json": testkit.VLLM(0.1, 0.01, true), "results/P3/chat.json": testkit.VLLM(0.1, 0.011, true),
		"main-results/P1/chat.json": testkit.VLLM(0.101, 0.01, true), "main-results/P3/chat.json": testkit.VLLM(0.1, 0.011, true),
		"bundle.tar.gz": string(testkit.Gzip(t, testkit.Files{"P1/chat.json": testkit.VLLM(0.1, 0.01, true), "P2/chat.json": testkit.VLLM(0.1, 0.0101, true)}.Tar(t))),
		"train.py":      "import stallwatch as sw\nwith sw.step():\n    pass\n",
		"benchmark.sh":  "#!/bin/sh\n",
	}.Folder(t)
	require.NoError(t, os.Chmod(filepath.Join(folder, "benchmark.sh"), 0o700))
	type clip struct {
		Duration float64 `parquet:"duration"`
	}
	require.NoError(t, parquet.WriteFile(filepath.Join(folder, "train.parquet"), []clip{{3}, {5}}))
	return folder
}

var (
	fenced       = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	startsServer = regexp.MustCompile(`^(stallwatch serve|go run) `)
)

// A block marked sh is run. One marked bash needs root, a cluster or a release, and is only parsed.
func TestTheManualsCommandsRun(t *testing.T) {
	bash := testkit.Program(t, "bash")
	t.Setenv("PATH", programs(t)+":"+os.Getenv("PATH"))
	for name, value := range map[string]string{"ADDR": "127.0.0.1:0", "STEPS": "2", "GPUS": "none", "SPOOL": t.TempDir()} {
		t.Setenv("STALLWATCH_"+name, value)
	}
	for path, page := range manual(t) {
		var scripts []string
		for _, block := range fenced.FindAllStringSubmatch(page, -1) {
			switch script := block[2]; block[1] {
			case "bash":
				start(t, bash, "-n", "-c", script).succeeds()
			case "sh":
				scripts = append(scripts, script)
			}
		}
		// A tutorial's steps build on one another.
		if strings.HasPrefix(filepath.Base(path), "tutorial-") {
			scripts = []string{strings.Join(scripts, "")}
		}
		for _, script := range scripts {
			t.Run(filepath.Base(path), func(t *testing.T) { runExample(t, bash, script) })
		}
	}
}

func runExample(t *testing.T, bash, script string) {
	for _, program := range regexp.MustCompile(`\b(curl|python3?)\b`).FindAllString(script, -1) {
		testkit.Program(t, program)
	}
	if regexp.MustCompile(`probe|import .*torch`).MatchString(script) && exec.CommandContext(t.Context(), "python3", "-c", "import torch").Run() != nil {
		testkit.Unavailable(t, "python3 has no PyTorch")
	}
	folder := workplace(t)
	t.Chdir(folder)
	if startsServer.MatchString(script) {
		script = strings.NewReplacer("0.0.0.0:8080", "127.0.0.1:0", "go run ./cmd/web", "stallwatch", "go test ./...", "").Replace(script)
		server := start(t, bash, "-c", "exec "+script)
		server.await("Stallwatch is at")
		server.stop()
		return
	}
	s := serve(t, "stallwatch-data")
	script = strings.NewReplacer("http://127.0.0.1:8080", s.url, "https://stallwatch.example.com", s.url, "go build -o ", "go build -C '"+checkout+`' -o "$PWD"/`).Replace(script)
	example := start(t, bash, "-euo", "pipefail", "-c", script)
	example.succeeds()
	require.NotRegexp(t, `"error": "[^"]|"rejected_count": [1-9]|Traceback|cannot deliver`, example.log())
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	anchors := func(page string) (all []string) {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
			all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
		}
		return all
	}
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if assert.FileExists(t, target, path) && link[2] != "" {
				assert.Contains(t, anchors(pages[target]), link[2], "%s in %s", link[0], path)
			}
		}
		if name := filepath.Base(path); name != "README.md" {
			assert.True(t, strings.Contains(pages[filepath.Join(checkout, "README.md")], "(docs/"+name+")"), "the README does not list %s", name)
		}
	}
}

func TestTheManualHasEveryFlag(t *testing.T) {
	var all string
	for _, page := range manual(t) {
		all += page
	}
	bin := programs(t)
	for program, commands := range map[string][]string{"stallwatch": {"serve", "analyze", "compare", "backup", "rebuild"}, "gpuagent": {"run", "flush", "watch", "upload", "probe", "bench"}} {
		for _, command := range commands {
			help := start(t, filepath.Join(bin, program), command, "--help")
			help.succeeds()
			flags := regexp.MustCompile(`(?m)^ +(--[a-z-]+)`).FindAllStringSubmatch(help.log(), -1)
			require.NotEmpty(t, flags)
			for _, flag := range flags {
				assert.True(t, regexp.MustCompile(flag[1]+`[^a-z-]`).MatchString(all), "%s %s %s", program, command, flag[1])
			}
		}
	}
}
