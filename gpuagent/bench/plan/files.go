package plan

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// file reads the file that a key names, relative to the plan. It is nil after a fault.
func (s section) file(key string) []byte {
	name := s.text(key)
	if name == "" {
		return nil
	}
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(s.path), name)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		s.fail(s.value(key), "%s is not a file", path)
		return nil
	}
	content, err := readAtMost(path, max(s.fileBytesLeft, 0))
	s.fileBytesLeft -= int64(len(content))
	switch {
	case err != nil:
		s.fail(s.value(key), "%.200s: %v", path, err)
	case s.fileBytesLeft < 0:
		s.fail(s.value(key), "with %s, the plan's files are larger than %d MiB", path, maxFileBytes>>20)
	default:
		return content
	}
	return nil
}

// readPrompts takes a list, or a file's name.
func readPrompts(s section) (prompts []string) {
	faults := len(s.faults)
	node := s.value("prompts")
	if node.Kind == yaml.SequenceNode {
		for _, prompt := range node.Content {
			prompts = append(prompts, s.scalar(prompt, "a prompt"))
		}
	} else {
		prompts = readPromptFile(s, node)
	}
	if len(prompts) == 0 && len(s.faults) == faults {
		s.fail(node, "there are no prompts")
	}
	return prompts
}

// readPromptFile takes each line that is not blank. In JSON Lines, it is a text or an object with a prompt.
func readPromptFile(s section, name *yaml.Node) (prompts []string) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), s.file("prompts"))
	if err != nil || !utf8.Valid(content) || strings.ContainsRune(string(content), 0) {
		s.fail(name, "%s is not text in UTF-8", name.Value)
		return nil
	}
	ending := strings.ToLower(filepath.Ext(name.Value))
	isJSON := ending == ".jsonl" || ending == ".ndjson" || ending == ".json"
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))
	for i, line := range strings.Split(lines, "\n") {
		prompt := strings.TrimSpace(line)
		if prompt == "" {
			continue
		}
		if isJSON {
			prompt = promptInJSON([]byte(prompt))
		}
		if prompt == "" {
			s.fail(name, `line %d of %s is neither a JSON text nor an object with a "prompt"`, i+1, name.Value)
			return nil
		}
		prompts = append(prompts, prompt)
	}
	return prompts
}

// promptInJSON is empty if the line has none.
func promptInJSON(line []byte) string {
	var object struct{ Prompt string }
	if json.Unmarshal(line, &object) != nil {
		_ = json.Unmarshal(line, &object.Prompt)
	}
	return object.Prompt
}
