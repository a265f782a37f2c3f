package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// mayChange are the keys of the server or a scenario that leave the meaning of a measurement alone.
var mayChange = []string{"version", "port", "timeout", "ready_timeout", "stop_timeout"}

// record blanks the tree's secrets, and sets the plan's text and fingerprint.
func (p *Plan) record(root *yaml.Node) error {
	// The second pass finds a secret in a place that comes before the one that gave it away.
	p.blank("", root)
	p.blank("", root)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return err
	}
	p.Text = text.String()

	sum := sha256.New()
	fmt.Fprintln(sum, p.Instances, p.GPUs, p.Requests, p.Warmup)
	sections := []*yaml.Node{valueOf(root, "server")}
	for _, scenario := range entries(valueOf(root, "scenarios")) {
		sections = append(sections, scenario)
	}
	for _, section := range sections {
		var settings []string
		for key, value := range entries(section) {
			if !slices.Contains(mayChange, key.Value) {
				settings = append(settings, key.Value+spell(value))
			}
		}
		slices.Sort(settings)
		fmt.Fprintln(sum, settings)
	}
	for _, scenario := range p.Scenarios {
		fmt.Fprintf(sum, "%q %q\n", scenario.Name, scenario.Prompts)
		for _, part := range scenario.Multipart {
			if part.FileName != "" {
				sum.Write(part.Content)
			}
		}
	}
	p.Fingerprint = hex.EncodeToString(sum.Sum(nil))
	return nil
}

// spell writes a value in one way, whatever its style in the plan.
func spell(node *yaml.Node) string {
	words := []string{node.Value}
	for _, child := range node.Content {
		words = append(words, spell(child))
	}
	return fmt.Sprint(len(node.Value), words)
}

// blank goes through a value that stands under a key.
func (p *Plan) blank(key string, node *yaml.Node) {
	switch node.Kind {
	case yaml.MappingNode:
		for inner, value := range entries(node) {
			p.blank(inner.Value, value)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			p.blank(key, item)
		}
	default:
		if blanked := p.Secrets.Blank(key, node.Value); blanked != node.Value {
			node.SetString(blanked)
		}
	}
}
