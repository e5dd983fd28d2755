package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// yamlDocuments splits a file where kubectl does.
func (p parser) yamlDocuments(data []byte) ([]document, error) {
	// A bare CR ends a line too.
	if bytes.Contains(data, []byte("\r")) {
		data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	}
	// The reader drops a last line that has no end, if that fills its buffer exactly.
	if !bytes.HasSuffix(data, []byte("\n")) {
		data = append(slices.Clip(data), '\n')
	}
	p.aliased = new(int)
	source := bytes.NewReader(data)
	buffered := bufio.NewReader(source)
	reader := utilyaml.NewYAMLReader(buffered)
	var documents []document
	for lines := 0; ; {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			// The reader's own error repeats the line, which may be a secret.
			line := linesIn(data[:len(data)-source.Len()-buffered.Buffered()])
			return nil, fmt.Errorf("line %d has more text after ---; indent it if it is part of a value, or put a line of --- alone between objects", line)
		}
		if p.applies && CountValues(text) > MaxValues {
			return nil, errTooManyValues
		} else if !bytes.HasPrefix(text, []byte("%YAML")) {
			value, repeated, err := p.toJSON(text)
			switch {
			case errors.Is(err, ErrAliasBomb):
				return nil, fmt.Errorf("in the document from line %d: %w", lines+1, err)
			case err != nil:
				return nil, p.yamlError(text, lines)
			case goesOn(text):
				return nil, fmt.Errorf("more text follows the document that starts at line %d; put a line of --- between objects, and indent them alike",
					lines+1)
			case string(value) != "null":
				documents = append(documents, document{value, repeated, position{text: text, linesBefore: lines}})
			}
		}
		// The reader leaves out the --- that ends a document.
		lines += linesIn(text) + 1
	}
}

// quotedValue is where the parser repeats a value, which may be a secret.
var quotedValue = regexp.MustCompile(" `.*`|(invalid map key|unsupported map key).*")

// yamlError finds the line of an error in a document that has some lines before it.
func (p parser) yamlError(text []byte, lines int) error {
	// Parse again behind blank lines, so that the error counts from the file's start.
	p.aliased = new(int)
	_, _, err := p.toJSON(append(bytes.Repeat([]byte("\n"), lines), text...))
	message := strings.Join(strings.Fields(strings.TrimPrefix(fmt.Sprint(err), "yaml: ")), " ")
	if strings.Contains(message, "invalid map key") && bytes.Contains(text, []byte("{{")) {
		message = "it is a template with {{ }} in it; render it first"
	}
	if strings.Contains(message, "unknown anchor") {
		message = "a value starts with * and names no anchor; quote it, or define the anchor above it"
	}
	message = quotedValue.ReplaceAllString(message, "$1")
	if !strings.Contains(message, "line ") {
		message = fmt.Sprintf("in the document from line %d: %s", lines+1, message)
	}
	return errors.New(message)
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

// toJSON converts one YAML document. With a repeated key one of the values is lost, so only a file for oc apply may have one.
func (p parser) toJSON(text []byte) (document json.RawMessage, repeated string, err error) {
	if err := CheckAliases(text, p.aliased); err != nil {
		return nil, "", err
	}
	var tree yamlv3.Node
	if document, err = yaml.YAMLToJSONStrict(text); err != nil {
		// To override a key that << has merged in is no repetition, although the library takes it for one.
		if yamlv3.Unmarshal(text, &tree) != nil {
			return nil, "", err
		} else if repeated = repeatedKey(&tree); repeated != "" && !p.applies {
			return nil, "", err
		}
		document, err = yaml.YAMLToJSON(text)
	}
	if err != nil || p.applies || metadataIsText(document) {
		return document, repeated, err
	}
	// Some tools leave a value such as 0000 or true unquoted. Labels and
	// annotations can only be text, so read them as they were spelt.
	if err := yamlv3.Unmarshal(text, &tree); err != nil {
		return nil, "", err
	}
	quoteMetadata(&tree)
	if text, err = yamlv3.Marshal(&tree); err != nil {
		return nil, "", err
	}
	document, err = yaml.YAMLToJSON(text)
	return document, "", err
}

func repeatedKey(node *yamlv3.Node) string {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
			if seen[child.Value] {
				return child.Value
			}
			seen[child.Value] = true
		} else if key := repeatedKey(child); key != "" {
			return key
		}
	}
	return ""
}

func metadataIsText(document json.RawMessage) bool {
	type object struct {
		Metadata struct{ Labels, Annotations map[string]string }
	}
	var list struct {
		object
		Items []object
	}
	return json.Unmarshal(document, &list) == nil
}

func quoteMetadata(node *yamlv3.Node) {
	for i, child := range node.Content {
		isValue := node.Kind == yamlv3.MappingNode && i%2 == 1
		if !isValue || (node.Content[i-1].Value != "labels" && node.Content[i-1].Value != "annotations") {
			quoteMetadata(child)
			continue
		}
		for _, scalar := range child.Content {
			if scalar.Kind == yamlv3.ScalarNode && scalar.Tag != "!!null" {
				scalar.Tag, scalar.Style = "!!str", yamlv3.DoubleQuotedStyle
			}
		}
	}
}
