package plan

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// document gives the plan's tree, with aliases and merges written out. It is nil after a fault of syntax or size.
func (p *parser) document(text []byte) *yaml.Node {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			p.fail(&yaml.Node{Line: 1}, "the plan is empty")
			return nil
		case errors.Is(err, io.EOF):
			return p.expandAll(root)
		case err != nil:
			p.failSyntax(err)
			return nil
		case isNull(document.Content[0]): // as after a closing ---
		case root != nil:
			p.fail(&document, "a second YAML document begins here; a plan is one")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func (p *parser) failSyntax(err error) {
	line, cause := 1, err.Error()
	if match := syntaxError.FindStringSubmatch(cause); match != nil {
		number, _ := strconv.Atoi(match[1]) // the library gives none for the first line
		line = max(number, 1)
		cause = match[2]
	}
	p.fail(&yaml.Node{Line: line}, "this is not YAML, here or just below: %s (a text with `: `, braces or a leading symbol may need quotes)", cause)
}

func (p *parser) expandAll(root *yaml.Node) *yaml.Node {
	expanded := p.expand(root, 0)
	if p.isTooLarge() {
		return nil
	}
	return expanded
}

func (p *parser) isTooLarge() bool { return p.nodesLeft < 0 || p.textLeft < 0 }

// expand copies a tree without its aliases, merge keys and comments.
func (p *parser) expand(node *yaml.Node, depth int) *yaml.Node {
	at := node
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	plain := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line}
	if p.isTooLarge() {
		return plain
	}
	p.nodesLeft--
	p.textLeft -= len(node.Value)
	if depth > maxDepth {
		p.nodesLeft = -1
	}
	if p.isTooLarge() {
		p.fail(at, "with its aliases written out, the plan has over %d values, %d levels or %d MiB of text", maxNodes, maxDepth, maxExpandedText>>20)
		return plain
	}
	for _, child := range node.Content {
		plain.Content = append(plain.Content, p.expand(child, depth+1))
	}
	if plain.Kind == yaml.MappingNode && !p.isTooLarge() {
		p.settleKeys(plain)
	}
	return plain
}

// settleKeys refuses a key that is given twice, and brings in the entries of a merge key that the mapping lacks.
func (p *parser) settleKeys(mapping *yaml.Node) {
	var own, merged []*yaml.Node
	lineOf := map[string]int{}
	for key, value := range entries(mapping) {
		line, isTaken := lineOf[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			p.fail(key, "a key must be a text")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case isTaken:
			p.fail(key, "%.60q is given twice; the first is on line %d", key.Value, line)
		default:
			lineOf[key.Value] = key.Line
			own = append(own, key, value)
		}
	}
	for _, other := range merged {
		if other.Kind != yaml.MappingNode {
			p.fail(other, "only keys with values can be merged with <<")
		}
		for key, value := range entries(other) {
			if _, isTaken := lineOf[key.Value]; !isTaken {
				lineOf[key.Value] = key.Line
				own = append(own, key, value)
			}
		}
	}
	mapping.Content = own
}

// entries goes through a mapping's keys and values. Any other node has none.
func entries(node *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(node.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// valueOf is nil if the mapping lacks the key.
func valueOf(mapping *yaml.Node, name string) *yaml.Node {
	for key, value := range entries(mapping) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
