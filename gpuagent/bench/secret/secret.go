// Package secret keeps keys and passwords out of a bundle. It knows them by the name that they stand under, or by their shape.
package secret

import (
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Blanked stands for a secret in a plan or a message.
const Blanked = "***"

// shortestSearched is the length from which a secret is looked for in other text. A shorter one could be a word or a figure.
const shortestSearched = 8

// A name counts by its last word, so that HF_TOKEN and --api-key do, but max_tokens and --tokenizer do not.
const namePattern = `(?:[\w.-]*(?:api_?key|access_?key|secret_?key|token|secret|password|passwd|passphrase)|` +
	`(?:[\w.-]*[_.-])?(?:key|pass|auth|authorization|credentials?|cookie))`

var (
	secretName = regexp.MustCompile(`(?i)^` + namePattern + `$`)
	// These names end like a secret's, but belong to a model's vocabulary or a server's limits.
	harmlessName = regexp.MustCompile(`(?i)(eos|bos|pad|unk|stop|per|first|next|max|cache)[_-]?(token|key)$`)

	// named finds `--api-key VALUE`, `NAME=VALUE`, a header's `Name: VALUE` and JSON's `"name": "VALUE"`.
	named = regexp.MustCompile(`(?i)(?:^|[\s"'{,;&?(])(?:(--?` + namePattern + `)(?:[ \t]|\\\n)+|(` + namePattern + `)\\?["']?(?:=|:[ \t]*))` +
		`(?:(?:bearer|basic) )?(?:\\?"([^"]*?)\\?"|'([^']*)'|([^\s"';&]+))`)
	// shaped finds what needs no name: a bearer's token, a password in a URL, and the keys of well-known services.
	shaped = regexp.MustCompile(`\bBearer ([\w.~+/=-]+)|://[^/\s:@]*:([^/\s]+)@|\b((?:hf_|sk-|ghp_|github_pat_|nvapi-)[\w-]{16,})`)
	// reference is a variable of the environment, or a command's output. It gives nothing away, but its value would.
	reference = regexp.MustCompile(`^(?i:bearer |basic )?\$(?:\{(\w+)\}$|([A-Z_][A-Z0-9_]*)$|\()`)
	scheme    = regexp.MustCompile(`(?i)^(bearer|basic|token) +`)
)

// Set is the secrets that have been seen. Once they have all been added, it may be used by several goroutines.
type Set struct {
	values []string // the longest first, since one may hold another
}

// InEnvironment starts a set with the secrets among variables of the form NAME=value.
func InEnvironment(variables []string) *Set {
	s := &Set{}
	s.AddEnvironment(variables)
	return s
}

// AddEnvironment adds the secrets among variables of the form NAME=value.
func (s *Set) AddEnvironment(variables []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if isSecretName(name) {
			s.add(value)
		}
	}
}

func isSecretName(name string) bool {
	return secretName.MatchString(name) && !harmlessName.MatchString(name)
}

func (s *Set) add(value string) {
	const mostKept = 1000
	if match := reference.FindStringSubmatch(value); match != nil {
		value = os.Getenv(match[1] + match[2])
	}
	value = scheme.ReplaceAllString(value, "")
	if len(value) >= shortestSearched && len(s.values) < mostKept && !slices.Contains(s.values, value) {
		s.values = append(s.values, value)
		slices.SortFunc(s.values, func(a, b string) int { return len(b) - len(a) })
	}
}

// Blank gives a value that stands under a name without its secrets, and adds those to the set.
func (s *Set) Blank(name, value string) string {
	if isSecretName(name) && value != "" {
		s.add(value)
		return blank(value)
	}
	return s.Hide(blankFound(value, s.add))
}

func blank(secret string) string {
	if reference.MatchString(secret) {
		return secret
	}
	return Blanked
}

// Hide gives a text without the set's secrets, or any that show by their name or shape.
func (s *Set) Hide(text string) string {
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, Blanked)
	}
	return blankFound(text, func(string) {})
}

// blankFound blanks the last group of each match. Any group before that is the name.
func blankFound(text string, found func(secret string)) string {
	for _, pattern := range []*regexp.Regexp{named, shaped} {
		var blanked strings.Builder
		done := 0
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			groups := slices.DeleteFunc(match[2:], func(at int) bool { return at < 0 })
			from, to := groups[len(groups)-2], groups[len(groups)-1]
			isHarmless := len(groups) > 2 && harmlessName.MatchString(text[groups[0]:groups[1]])
			if isHarmless || from == to || strings.HasPrefix(text[from:to], "--") {
				continue
			}
			found(text[from:to])
			blanked.WriteString(text[done:from] + blank(text[from:to]))
			done = to
		}
		text = blanked.String() + text[done:]
	}
	return text
}

// Scrub writes stars over the set's secrets in a file. Servers and tools log their own arguments, keys included.
func (s *Set) Scrub(path string) (err error) {
	if len(s.values) == 0 {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	const stride = 1 << 20
	buffer := make([]byte, stride+len(s.values[0])) // the overlap holds a secret that lies across two reads
	for offset := int64(0); ; offset += stride {
		n, readErr := file.ReadAt(buffer, offset)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		scrubbed := buffer[:n]
		for _, value := range s.values {
			scrubbed = bytes.ReplaceAll(scrubbed, []byte(value), bytes.Repeat([]byte("*"), len(value)))
		}
		if !bytes.Equal(scrubbed, buffer[:n]) {
			if _, err := file.WriteAt(scrubbed, offset); err != nil {
				return err
			}
		}
		if n < len(buffer) {
			return nil
		}
	}
}
