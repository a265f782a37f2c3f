package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"stallwatch/gpuagent/bench/secret"
	"stallwatch/gpuagent/record"
	"stallwatch/internal/facts/tag"
	"stallwatch/internal/version"
)

const (
	// gitTimeout is how long a job's start may be put off for each question to git.
	gitTimeout = time.Second
	// A command is cut to so many bytes, and each word to so many characters. A word may be a whole script.
	maxCommand, maxWord = 8 << 10, 1000
)

// describe gives the attrs of the event that says what a run is.
func describe(command []string, tags []string, token string) (record.Attrs, error) {
	tags = tag.Tidy(tags...)
	if len(tags) > tag.Most {
		return nil, fmt.Errorf("a run can have %d tags", tag.Most)
	}
	secrets := secret.InEnvironment(append(os.Environ(), "token="+token))
	about := record.Attrs{"command": shortened(secrets.BlankWords(command)), "agent": version.String()}
	if len(tags) > 0 {
		about["tags"] = tags
	}
	if job := cmp.Or(os.Getenv("SLURM_JOB_ID"), os.Getenv("SLURM_JOBID")); job != "" {
		about["slurm_job"] = job
	}
	for _, folder := range []string{scriptFolder(command), "."} {
		commit, err := git(folder, "rev-parse", "--verify", "HEAD")
		if err != nil {
			continue
		}
		about["git_commit"] = commit
		if changes, err := git(folder, "status", "--porcelain", "--untracked-files=no"); err == nil {
			about["git_dirty"] = changes != ""
		}
		break
	}
	return about, nil
}

func shortened(words []string) (kept []string) {
	size := 0
	for _, word := range words {
		if runes := []rune(word); len(runes) > maxWord {
			word = string(runes[:maxWord]) + "…"
		}
		size += len(word) + 1
		if size > maxCommand {
			return append(kept, "…")
		}
		kept = append(kept, word)
	}
	return kept
}

// scriptFolder is where the command's Python script lies, or else the working folder.
func scriptFolder(command []string) string {
	at := slices.IndexFunc(command, func(word string) bool { return strings.HasSuffix(word, ".py") })
	if at < 0 {
		return "."
	}
	return filepath.Dir(command[at])
}

// git takes no lock, since a job's other hosts and its owner use the same checkout.
func git(folder string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks"}, args...)...)
	command.Dir = folder
	command.WaitDelay = gitTimeout
	out, err := command.Output()
	return strings.TrimSpace(string(out)), err
}
