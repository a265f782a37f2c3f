package rundoc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
)

// fact is one thing that is known of what a run was. Its text is empty where the run did not say.
type fact struct {
	name string
	of   func(*goodput.Summary) string
}

var facts = []fact{
	{"Commit", commit},
	{"GPUs", gpus},
	{"Python", func(s *goodput.Summary) string { return textOf(s.About.Python) }},
	{"PyTorch", func(s *goodput.Summary) string { return textOf(s.About.Torch) }},
	{"CUDA", func(s *goodput.Summary) string { return textOf(s.About.CUDA) }},
	{"Agent", func(s *goodput.Summary) string { return textOf(s.About.Agent) }},
	{"Slurm job", func(s *goodput.Summary) string { return textOf(s.About.SlurmJob) }},
	{"Tags", func(s *goodput.Summary) string { return strings.Join(s.About.Tags, ", ") }},
}

func textOf(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func commit(s *goodput.Summary) string {
	text := fmt.Sprintf("%.12s", textOf(s.About.GitCommit))
	if text != "" && s.About.GitDirty != nil && *s.About.GitDirty {
		text += ", with uncommitted changes"
	}
	return text
}

func gpus(s *goodput.Summary) string {
	var models []string
	for _, gpu := range s.About.GPUs {
		models = append(models, figure.Count(gpu.Count)+" × "+gpu.Name)
	}
	return strings.Join(models, ", ")
}

// plainWord needs no quotes in a shell, but for the stars of a blanked secret.
var plainWord = regexp.MustCompile(`^[\w./:@%+=,*-]+$`)

func commandLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// wrapped is a cell whose text may be long.
func wrapped(text string) present.Cell {
	const fitsOnALine = 24 // a narrow page can then keep the table's columns
	if len(text) <= fitsOnALine {
		return present.Name(text)
	}
	return present.Prose(text)
}

func about(s *goodput.Summary) present.Section {
	table := present.NewTable("about", "What the run was", "What", "This run")
	if len(s.About.Command) > 0 {
		table.Add(present.Name("Command"), wrapped(commandLine(s.About.Command)))
	}
	for _, f := range facts {
		if text := f.of(s); text != "" {
			table.Add(present.Name(f.name), wrapped(text))
		}
	}
	return present.Section{ID: "about", Title: "What was this run?", In: present.Page, Tables: present.Tables(table)}
}
