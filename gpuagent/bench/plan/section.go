package plan

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// section is a mapping with known keys. Its methods name a bad value as a fault, and then give the default.
type section struct {
	*parser
	// at is where a missing key is reported.
	at, node *yaml.Node
	what     string
}

func (p *parser) section(at, node *yaml.Node, what string, keys ...string) section {
	if node.Kind != yaml.MappingNode {
		p.fail(node, "%s must have keys and values, out of: %s", what, strings.Join(keys, ", "))
	}
	for key := range entries(node) {
		if !slices.Contains(keys, key.Value) {
			p.fail(key, "%s has no key %.60q; its keys are %s", what, key.Value, strings.Join(keys, ", "))
		}
	}
	return section{p, at, node, what}
}

func (s section) value(name string) *yaml.Node { return valueOf(s.node, name) }

func (s section) has(name string) bool { return s.value(name) != nil }

// key is the key's own node. A value that is a block starts on a later line.
func (s section) key(name string) *yaml.Node {
	for key := range entries(s.node) {
		if key.Value == name {
			return key
		}
	}
	return s.at
}

func (s section) inner(name string, keys ...string) section {
	return s.section(s.key(name), s.value(name), name, keys...)
}

func (s section) require(names ...string) {
	for _, name := range names {
		if !s.has(name) && s.node.Kind == yaml.MappingNode {
			s.fail(s.at, "%s needs %q", s.what, name)
		}
	}
}

// scalar gives a value as it is written.
func (p *parser) scalar(node *yaml.Node, what string) string {
	switch {
	case node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0:
		p.fail(node, "%s must be a text; one that starts with { needs quotes", what)
	case node.Kind != yaml.ScalarNode:
		p.fail(node, "%s must be a single value", what)
	case isNull(node):
		p.fail(node, "%s has no value", what)
	case strings.ContainsRune(node.Value, 0):
		p.fail(node, "%s has a zero byte", what)
	default:
		return node.Value
	}
	return ""
}

// text is empty only if the key is absent or faulty.
func (s section) text(name string) string {
	node := s.value(name)
	if node == nil {
		return ""
	}
	text := strings.TrimSpace(s.scalar(node, name))
	if strings.TrimSpace(node.Value) == "" && node.Kind == yaml.ScalarNode && !isNull(node) {
		s.fail(node, "%s is empty", name)
	}
	return text
}

func (s section) number(name string, fallback, least, most int) int {
	text := s.text(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		s.fail(s.value(name), "%s must be a whole number from %d to %d, not %.40q", name, least, most, text)
		return fallback
	}
	return n
}

func (s section) duration(name string, fallback time.Duration) time.Duration {
	text := s.text(name)
	if text == "" {
		return fallback
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Millisecond {
		s.fail(s.value(name), "%s must be a time of 1ms or more with its unit, such as 30s or 10m, not %.40q", name, text)
		return fallback
	}
	return d
}

// route is a path on an instance. It cannot name a host, so requests reach only the servers that the plan starts.
func (s section) route(name string) string {
	text := s.text(name)
	_, err := url.ParseRequestURI(text)
	if text != "" && (err != nil || !strings.HasPrefix(text, "/") || strings.Contains(text, " ")) {
		s.fail(s.value(name), "%s must be a path on the server, starting with / and with no spaces", name)
	}
	return text
}

// pairs goes through a mapping whose keys are the user's own.
func (s section) pairs(name string) func(func(key, value *yaml.Node) bool) {
	node := s.value(name)
	if node == nil {
		return entries(&yaml.Node{})
	}
	if node.Kind != yaml.MappingNode {
		s.fail(node, "%s must have names and values", name)
	}
	return entries(node)
}
