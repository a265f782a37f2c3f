package main

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

var needsQuoting = regexp.MustCompile(`[^\w./:@%+=-]+`)

// scriptOf names a command by its Python script, or else by its program.
func scriptOf(words []string) string {
	name := words[0]
	for _, word := range words {
		if stem, isScript := strings.CutSuffix(word, ".py"); isScript {
			name = stem
			break
		}
	}
	return fmt.Sprintf("%.40s", needsQuoting.ReplaceAllString(filepath.Base(name), "-"))
}

// newRunName differs even between jobs that start together, which would otherwise pass for restarts of one.
func newRunName(stem string) string {
	return stem + time.Now().Format("-20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

func shellWord(text string) string {
	if !needsQuoting.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
