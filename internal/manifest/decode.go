// Package manifest reads Kubernetes objects from files as people have them.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// MaxSize is the most that one manifest may hold.
const MaxSize = 64 << 20

// Object is one object of a manifest. Kind is empty where the file gives none,
// as in a node's copy of its config.
type Object struct {
	schema.GroupKind
	Namespace, Name string
	// File is where it was read.
	File string
	JSON json.RawMessage
}

// Manifest is what some files hold.
type Manifest struct {
	Objects []Object
	// Lists names the item kind of each list, which counts even when it is
	// empty. A plain List has none.
	Lists []schema.GroupKind
}

// Read adds the objects of one file: YAML or JSON, with several documents or
// lists, in UTF-8 or UTF-16.
func (m *Manifest) Read(file string, reader io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(reader, MaxSize+1))
	if err != nil {
		return fmt.Errorf("reading %s: %w", file, err)
	}
	if len(data) > MaxSize {
		return fmt.Errorf("%s is over the limit of %d MiB for a manifest; split it", file, MaxSize>>20)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return fmt.Errorf("reading %s: %w", file, err)
	}
	documents, err := documentsOf(data)
	if err != nil {
		return fmt.Errorf("%s is not valid YAML or JSON: %w", file, err)
	}
	for _, document := range documents {
		if err := m.add(file, document, schema.GroupKind{}); err != nil {
			return fmt.Errorf("%s holds something that is not a Kubernetes object: %w", file, err)
		}
	}
	return nil
}

var documentStart = regexp.MustCompile(`(?m)^---(?:[ \t\r]|$)`)

func documentsOf(data []byte) ([]json.RawMessage, error) {
	var jsonErr error
	if text := bytes.TrimSpace(data); bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[")) {
		var documents []json.RawMessage
		if documents, jsonErr = jsonDocuments(data); jsonErr == nil {
			return documents, nil
		}
	}
	documents, err := yamlDocuments(data)
	if err != nil && jsonErr != nil {
		return nil, jsonErr
	}
	return documents, err
}

func jsonDocuments(data []byte) ([]json.RawMessage, error) {
	var documents []json.RawMessage
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", linesIn(data[:min(int(syntax.Offset), len(data))])+1, err)
		}
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("line %d: the file ends in the middle of a value", linesIn(data)+1)
		}
		documents = append(documents, document)
	}
}

func yamlDocuments(data []byte) ([]json.RawMessage, error) {
	var documents []json.RawMessage
	start := 0
	for _, boundary := range append(documentStart.FindAllIndex(data, -1), []int{len(data)}) {
		text := data[start:boundary[0]]
		if bytes.HasPrefix(text, []byte("%YAML")) {
			start = boundary[0]
			continue
		}
		document, err := toJSON(text)
		if err != nil {
			// Parse again behind blank lines, so that the error counts from the file's start.
			_, err = toJSON(append(bytes.Repeat([]byte("\n"), linesIn(data[:start])), text...))
			return nil, errors.New(strings.Join(strings.Fields(strings.TrimPrefix(fmt.Sprint(err), "yaml: ")), " "))
		}
		documents, start = append(documents, document), boundary[0]
	}
	return documents, nil
}

func linesIn(data []byte) int { return bytes.Count(data, []byte("\n")) }

func (m *Manifest) add(file string, document json.RawMessage, kind schema.GroupKind) error {
	var header struct {
		APIVersion, Kind string
		Metadata         struct{ Namespace, Name string }
		Items            []json.RawMessage
	}
	var err error
	switch document[0] {
	case 'n':
		return nil
	case '[':
		err = json.Unmarshal(document, &header.Items)
	case '{':
		err = json.Unmarshal(document, &header)
	default:
		err = errors.New("a document is plain text, with no apiVersion, kind or metadata")
	}
	if err != nil {
		return err
	}
	if header.Kind != "" {
		kind = schema.FromAPIVersionAndKind(header.APIVersion, header.Kind).GroupKind()
	}
	if header.Metadata.Name != "" {
		m.Objects = append(m.Objects, Object{GroupKind: kind, Namespace: header.Metadata.Namespace, Name: header.Metadata.Name, File: file, JSON: document})
		return nil
	}
	itemKind, isList := strings.CutSuffix(kind.Kind, "List")
	if kind.Kind = itemKind; isList {
		m.Lists = append(m.Lists, kind)
	}
	for _, item := range header.Items {
		if err := m.add(file, item, kind); err != nil {
			return err
		}
	}
	return nil
}
