package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/fault"
	"stallwatch/internal/jsonscan"
)

const (
	maxText = 200
	maxTags = 32
)

// Parse gives the fields that are good, and a sentence about each of the others. It fails only if r does.
func Parse(r io.Reader) (s facts.Settings, problems []string, err error) {
	content, err := io.ReadAll(io.LimitReader(r, filelabel.MaxSize+1))
	if err != nil {
		return s, nil, err
	}
	if len(content) > filelabel.MaxSize {
		return s, []string{"was ignored: it is larger than 1 MiB"}, nil
	}
	content = standardise(content)
	parseErr := json.Unmarshal(content, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](parseErr); ok {
		line := 1 + bytes.Count(content[:syntax.Offset], []byte("\n"))
		return s, []string{fmt.Sprintf("was ignored: it is not JSON at line %d (%v)", line, syntax)}, nil
	}
	p := parser{outcome: "was ignored"}
	p.object("the file", content, func(key string, value json.RawMessage) {
		switch key {
		case "name":
			s.Name = p.text(key, value)
		case "baseline":
			s.Baseline = p.text(key, value)
		case "tags":
			s.Tags = p.tags(value)
		case "labels":
			s.Labels = p.labels(value)
		default:
			p.ignore(fmt.Sprintf("%.40q", key), "the fields are name, tags, baseline and labels")
		}
	})
	return s, p.problems, nil
}

// ParseLabels reads {"labels": […]} from a caller who waits for the answer, and so refuses what Parse would ignore.
func ParseLabels(r io.Reader) ([]filelabel.Label, error) {
	content, err := io.ReadAll(io.LimitReader(r, filelabel.MaxSize+1))
	if err != nil {
		return nil, errors.Join(err, fault.New(fault.Invalid, "the body did not arrive whole"))
	}
	if len(content) > filelabel.MaxSize {
		return nil, filelabel.ErrTooMany
	}
	var body map[string][]json.RawMessage
	if json.Unmarshal(content, &body) != nil || len(body) != 1 || body["labels"] == nil {
		return nil, fault.New(fault.Invalid, `the body must be JSON with only "labels", a list of objects`)
	}
	if len(body["labels"]) > filelabel.MaxCount {
		return nil, filelabel.ErrTooMany
	}
	p := parser{outcome: "is refused"}
	labels := p.eachLabel(body["labels"])
	if len(p.problems) > 0 {
		return nil, fault.New(fault.Invalid, "%s", p.problems[0])
	}
	return labels, nil
}

// standardise blanks what people write and JSON forbids: comments, trailing commas, the end of a code block.
func standardise(content []byte) []byte {
	if bytes.Count(content, []byte("["))+bytes.Count(content, []byte("{")) > 10*filelabel.MaxCount { // hujson recurses without a bound
		return content
	}
	plain, err := hujson.Standardize(slices.Concat(bytes.TrimRight(content, "` \t\r\n"), []byte("\n")))
	if err != nil {
		return content
	}
	return plain
}

// parser gathers a sentence about each field that it ignores.
type parser struct {
	problems []string
	// outcome is what the sentences say became of the field.
	outcome string
}

func (p *parser) ignore(what, why string) {
	p.problems = append(p.problems, what+" "+p.outcome+": "+why)
}

func (p *parser) object(what string, raw json.RawMessage, member func(key string, value json.RawMessage)) {
	var members map[string]json.RawMessage
	if json.Unmarshal(raw, &members) != nil {
		p.ignore(what, "it is not an object")
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		member(key, members[key])
	}
}

// text also takes a number as it is written, such as that of a build.
func (p *parser) text(what string, raw json.RawMessage) string {
	text := strings.TrimSpace(jsonscan.Text(raw))
	switch {
	case raw[0] == '{' || raw[0] == '[':
		p.ignore(what, "it is not a text")
	case utf8.RuneCountInString(text) > maxText:
		p.ignore(what, fmt.Sprintf("it is longer than %d characters", maxText))
	default:
		return text
	}
	return ""
}

func (p *parser) tags(raw json.RawMessage) map[string]string {
	tags := map[string]string{}
	p.object("tags", raw, func(key string, value json.RawMessage) {
		what := fmt.Sprintf("the tag %.40q", key)
		text := p.text(what, value)
		switch {
		case text == "":
		case key == "" || utf8.RuneCountInString(key) > maxText:
			p.ignore(what, fmt.Sprintf("its name must have 1 to %d characters", maxText))
		case len(tags) == maxTags:
			p.ignore(what, fmt.Sprintf("there are more than %d", maxTags))
		default:
			tags[key] = text
		}
	})
	return tags
}

func (p *parser) labels(raw json.RawMessage) []filelabel.Label {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil || len(items) > filelabel.MaxCount {
		p.ignore("labels", fmt.Sprintf("it is not a list of at most %d objects", filelabel.MaxCount))
		return nil
	}
	return p.eachLabel(items)
}

func (p *parser) eachLabel(items []json.RawMessage) (labels []filelabel.Label) {
	for i, item := range items {
		if l, isGood := p.label(fmt.Sprintf("label %d", i+1), item); isGood {
			labels = append(labels, l)
		}
	}
	return labels
}

func (p *parser) label(what string, raw json.RawMessage) (l filelabel.Label, isGood bool) {
	var badPart error
	p.object(what, raw, func(key string, value json.RawMessage) {
		err := l.Set(key, jsonscan.Text(value))
		if jsonscan.OpensContainer(value) {
			err = cmp.Or(l.Set(key, ""), errors.New("it is a list or an object"))
		}
		switch {
		case key == "part":
			badPart = err // without its part, the label would apply to more than was meant
		case err != nil:
			p.ignore(fmt.Sprintf("%.40q in %s", key, what), err.Error())
		}
	})
	if raw[0] != '{' && string(raw) != "null" { // p.object has named it
		return l, false
	}
	if err := cmp.Or(badPart, l.Check()); err != nil {
		p.ignore(what, err.Error())
		return l, false
	}
	return l, true
}
