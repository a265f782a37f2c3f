package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	promptPlaceholder = "{prompt}"
	uniquePlaceholder = "{unique}"
)

// Body makes one request's body. unique is a text that no other request has.
func (s *Scenario) Body(prompt, unique string) (body []byte, contentType string) {
	if s.JSON != nil {
		quoted := quote(prompt)
		filler := strings.NewReplacer(promptPlaceholder, string(quoted[1:len(quoted)-1]), uniquePlaceholder, unique)
		return []byte(filler.Replace(string(s.JSON))), "application/json"
	}
	filler := strings.NewReplacer(promptPlaceholder, prompt, uniquePlaceholder, unique)
	var buffer bytes.Buffer // writing to it cannot fail
	form := multipart.NewWriter(&buffer)
	for _, part := range s.Multipart {
		if part.FileName == "" {
			_ = form.WriteField(part.Name, filler.Replace(string(part.Content)))
			continue
		}
		file, _ := form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition(part.Name, part.FileName)},
			"Content-Type":        {part.contentType()},
		})
		_, _ = file.Write(part.Content)
	}
	_ = form.Close()
	return buffer.Bytes(), form.FormDataContentType()
}

// contentType matters to servers that tell a reference image from a video by it.
func (p Part) contentType() string {
	if byName := mime.TypeByExtension(filepath.Ext(p.FileName)); byName != "" {
		return byName
	}
	return http.DetectContentType(p.Content)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a text always encodes
	return quoted
}

func readJSON(s section) []byte {
	node := s.value("json")
	if node.Kind == yaml.ScalarNode {
		s.fail(node, "json must have keys and values, as in {prompt: a red kite}, with no quotes around the whole")
	}
	body := s.appendJSON(nil, node)
	// An OpenAI-style server counts a stream's tokens only if it is asked to.
	isStream := valueOf(node, "stream") != nil && strings.EqualFold(valueOf(node, "stream").Value, "true")
	if isStream && valueOf(node, "stream_options") == nil {
		body = append(body[:len(body)-1], `,"stream_options":{"include_usage":true}}`...)
	}
	return body
}

// appendJSON keeps the order of keys, and numbers as they are written.
func (p *parser) appendJSON(to []byte, node *yaml.Node) []byte {
	switch node.Kind {
	case yaml.MappingNode:
		if len(node.Content) == 2 && isNull(node.Content[1]) && slices.Contains(bodyPlaceholders, node.Content[0].Value) {
			p.fail(node, `write "{%s}" in quotes`, node.Content[0].Value)
		}
		var members [][]byte
		for key, value := range entries(node) {
			members = append(members, p.appendJSON(append(quote(key.Value), ':'), value))
		}
		return fmt.Appendf(to, "{%s}", bytes.Join(members, []byte(",")))
	case yaml.SequenceNode:
		var items [][]byte
		for _, item := range node.Content {
			items = append(items, p.appendJSON(nil, item))
		}
		return fmt.Appendf(to, "[%s]", bytes.Join(items, []byte(",")))
	}
	encoded, err := scalarJSON(node)
	if err != nil {
		p.fail(node, "JSON cannot hold %.40q; put it in quotes if it is a text", node.Value)
	}
	p.checkPlaceholders(node, bodyPlaceholders)
	return append(to, encoded...)
}

func scalarJSON(node *yaml.Node) ([]byte, error) {
	switch node.ShortTag() {
	case "!!int", "!!float", "!!bool", "!!null":
	default:
		return quote(node.Value), nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	digits := strings.TrimLeft(node.Value, "+-")
	switch {
	case json.Valid([]byte(node.Value)):
		return []byte(node.Value), nil
	case node.ShortTag() == "!!int" && len(digits) > 1 && digits[0] == '0':
		return nil, errors.New("YAML would read 0512 as octal, and 0x512 as hexadecimal")
	}
	return json.Marshal(value)
}

// readMultipart takes a list as a field that is given several times, and {file: PATH} as an upload.
func readMultipart(s section) (parts []Part) {
	for key, value := range s.pairs("multipart") {
		values := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			values = value.Content
		}
		for _, node := range values {
			part := Part{Name: key.Value}
			if valueOf(node, "file") != nil {
				upload := s.section(node, node, "an upload", "file")
				part.FileName = filepath.Base(upload.text("file"))
				part.Content = upload.file("file")
			} else {
				part.Content = []byte(s.scalar(node, key.Value))
				s.checkPlaceholders(node, bodyPlaceholders)
			}
			parts = append(parts, part)
		}
	}
	return parts
}
