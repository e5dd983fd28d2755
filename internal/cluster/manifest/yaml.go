package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
)

func yamlDocuments(data []byte) ([]document, error) {
	// A bare CR ends a line too.
	if bytes.Contains(data, []byte("\r")) {
		data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	}
	var documents []document
	start, lines := 0, 0
	for _, end := range documentEnds(data) {
		text := data[start:end]
		if !bytes.HasPrefix(text, []byte("%YAML")) {
			value, err := toJSON(text)
			if err != nil {
				return nil, yamlError(text, lines)
			}
			if goesOn(text) {
				return nil, fmt.Errorf("more text follows the end of the document from line %d; put a line of --- between objects, and indent them alike", lines+1)
			}
			documents = append(documents, document{value, position{text: text, linesBefore: lines}})
		}
		start, lines = end, lines+linesIn(text)
	}
	return documents, nil
}

// quotedValue is where the parser repeats a value, which may be a secret.
var quotedValue = regexp.MustCompile(" `.*`|(invalid map key|unsupported map key).*")

// yamlError finds the line of an error in a document that has some lines before it.
func yamlError(text []byte, lines int) error {
	// Parse again behind blank lines, so that the error counts from the file's start.
	_, err := toJSON(append(bytes.Repeat([]byte("\n"), lines), text...))
	message := strings.Join(strings.Fields(strings.TrimPrefix(fmt.Sprint(err), "yaml: ")), " ")
	if strings.Contains(message, "invalid map key") && bytes.Contains(text, []byte("{{")) {
		message = "it is a template with {{ }} in it; render it first"
	}
	if strings.Contains(message, "unknown anchor") {
		message = "a value starts with * and names no anchor; quote it, or define the anchor above it"
	}
	if message = quotedValue.ReplaceAllString(message, "$1"); !strings.Contains(message, "line ") {
		message = fmt.Sprintf("in the document from line %d: %s", lines+1, message)
	}
	return errors.New(message)
}

// documentEnds finds each line that is or starts with "---", and the end of data. A regexp is too slow for a must-gather.
func documentEnds(data []byte) (offsets []int) {
	offset := 0
	for line := range bytes.Lines(data) {
		if rest, ok := bytes.CutPrefix(line, []byte("---")); ok && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\n")) {
			offsets = append(offsets, offset)
		}
		offset += len(line)
	}
	return append(offsets, len(data))
}

var (
	// plainMapping starts in the first column, so only one of mappingEnds can end it.
	plainMapping  = regexp.MustCompile(`\A(?:---\n)?[a-zA-Z]`)
	mappingEnds   = []string{"\n...", "\n%", "\u0085", "\u2028", "\u2029"}
	nextDirective = regexp.MustCompile(`\n%YAML .*\s*\z`)
)

// goesOn reports whether anything follows the first document, after which the YAML library stops without a word.
func goesOn(text []byte) bool {
	if plainMapping.Match(text) && !slices.ContainsFunc(mappingEnds, func(end string) bool { return bytes.Contains(text, []byte(end)) }) {
		return false
	}
	// This is the parser behind toJSON.
	decoder := yamlv2.NewDecoder(bytes.NewReader(nextDirective.ReplaceAll(text, nil)))
	return decoder.Decode(&unread{}) == nil && !errors.Is(decoder.Decode(&unread{}), io.EOF)
}

type unread struct{}

func (*unread) UnmarshalYAML(func(any) error) error { return nil }
