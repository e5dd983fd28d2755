// Package manifest reads Kubernetes objects from files as people have them.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// MaxSize is the most that one manifest may hold.
const MaxSize = 64 << 20

// maxDepth is how many steps may lead from a document to an object in it.
const maxDepth = 24

// The kinds given to documents that people mix up with manifests.
var (
	Butane   = schema.GroupKind{Kind: "Butane"}
	Ignition = schema.GroupKind{Kind: "Ignition"}
)

// Object is one object of a manifest. Kind is empty where the file gives none,
// as in a node's copy of its config.
type Object struct {
	schema.GroupKind
	Namespace, Name string
	// File is where it was read.
	File string
	JSON json.RawMessage
	// Text is what was written, for Butane and Unrendered.
	Text []byte
	// Repeated names the first key that one map has twice, of which the last value counts. Only a Loader that Applies takes that.
	Repeated string
	position position
}

// Manifest is what some files hold.
type Manifest struct {
	Objects []Object
	// Nameless holds the documents that have a kind and no metadata.name.
	Nameless []Object
	// Lists names the item kind of each list, which counts even when it is
	// empty. A plain List has none.
	Lists []schema.GroupKind
	// Newest is the latest time at which anything in the files happened.
	Newest time.Time
}

// Merge adds what other files hold.
func (m *Manifest) Merge(other *Manifest) {
	m.Objects = append(m.Objects, other.Objects...)
	m.Nameless = append(m.Nameless, other.Nameless...)
	m.Lists = append(m.Lists, other.Lists...)
	if other.Newest.After(m.Newest) {
		m.Newest = other.Newest
	}
}

type document struct {
	json     json.RawMessage
	repeated string
	position
}

// parser says how one file is read.
type parser struct {
	applies bool
	// lines is nil if no more text is kept.
	lines   *lineFinder
	aliased *int
}

// parse adds the objects of one file: YAML or JSON, with several documents or
// lists, in UTF-8 or UTF-16.
func (m *Manifest) parse(file string, data []byte, p parser) error {
	data, err := ToUTF8(data)
	if err != nil {
		return fmt.Errorf("reading %s: %w", file, err)
	}
	documents, err := p.documentsOf(data)
	if errors.Is(err, errTooManyValues) {
		return fmt.Errorf("%s: %w", file, err)
	} else if err != nil {
		return fmt.Errorf("%s is not valid YAML or JSON: %w", file, err)
	}
	for _, d := range documents {
		object := Object{File: file, JSON: d.json, Text: d.text, Repeated: d.repeated, position: d.position}
		if object.position.lines = p.lines; p.lines == nil || len(d.text) > maxKeptText {
			object.position.text = nil
		}
		if err := m.add(object, p.applies); err != nil {
			return err
		}
		m.Merge(&Manifest{Newest: newestTime(d.json)})
	}
	return nil
}

// ToUTF8 replaces bytes of another encoding, as kubectl does.
func ToUTF8(data []byte) ([]byte, error) {
	encoding := unicode.UTF8
	if len(data) > 1 && data[0] != 0 && data[1] == 0 {
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if utf8.Valid(data) {
		return bytes.TrimPrefix(data, []byte("\ufeff")), nil
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), data)
	return data, err
}

func (p parser) documentsOf(data []byte) ([]document, error) {
	var jsonErr error
	if text := bytes.TrimSpace(data); bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[")) {
		documents, err := p.jsonDocuments(data)
		if err == nil || errors.Is(err, errTooManyValues) {
			return documents, err
		}
		jsonErr = err
	}
	documents, err := p.yamlDocuments(data)
	if err != nil && jsonErr != nil {
		return nil, jsonErr
	}
	return documents, err
}

func (p parser) jsonDocuments(data []byte) ([]document, error) {
	var documents []document
	start, lines := 0, 0
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", linesIn(data[:min(int(syntax.Offset), len(data))])+1, err)
		}
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("line %d: the file ends in the middle of a value", linesIn(data)+1)
		case p.applies && CountValues(value) > MaxValues:
			return nil, errTooManyValues
		}
		text := data[start:decoder.InputOffset()]
		documents = append(documents, document{json: value, position: position{text: text, linesBefore: lines}})
		start, lines = start+len(text), lines+linesIn(text)
	}
}

func linesIn(data []byte) int { return bytes.Count(data, []byte("\n")) }

// add takes an object that has only its JSON, its place and any kind from its list.
func (m *Manifest) add(object Object, applies bool) error {
	var header struct {
		APIVersion, Kind       string
		Metadata               struct{ Namespace, Name string }
		Items                  []json.RawMessage
		Variant, Ignition      json.RawMessage
		Op, Path, Dependencies json.RawMessage
	}
	var err error
	items := object.position
	if len(items.within) > maxDepth {
		return fmt.Errorf("%s has lists within lists, too deep for a manifest", object.File)
	}
	switch object.JSON[0] {
	case 'n':
		return nil
	case '[':
		err = json.Unmarshal(object.JSON, &header.Items)
	case '{':
		err = json.Unmarshal(object.JSON, &header)
		items = items.item("items")
	default:
		if applies && len(items.within) > 0 && object.Kind == "" {
			// A repository has lists of its own.
			return nil
		}
		return fmt.Errorf("%s is not a Kubernetes object but plain text, with no apiVersion, kind or metadata", object.Where(""))
	}
	if err != nil && (!applies || header.Kind != "" || object.Kind != "" || bytes.Contains(object.JSON, []byte(`"kind"`))) {
		return object.Malformed(err)
	}
	switch {
	case header.Kind != "":
		object.GroupKind = schema.FromAPIVersionAndKind(header.APIVersion, header.Kind).GroupKind()
	case header.Variant != nil && (butaneVariant.Match(header.Variant) || hasEnding(object.File, butaneEndings) || header.Metadata.Name != ""):
		object.GroupKind = Butane
	case header.Ignition != nil:
		object.GroupKind = Ignition
	case applies && header.Op != nil && header.Path != nil:
		object.GroupKind = JSONPatch
	case applies && len(header.Dependencies) > len("null") && filepath.Base(object.File) == "Chart.yaml":
		object.GroupKind = Chart
	case applies && strings.HasPrefix(strings.ToLower(filepath.Base(object.File)), "kustomization."):
		object.Kind = "Kustomization"
	}
	if object.GroupKind != Butane {
		object.Text = nil
	}
	object.Namespace, object.Name = header.Metadata.Namespace, header.Metadata.Name
	itemKind, isList := strings.CutSuffix(object.Kind, "List")
	switch {
	case object.Name != "" && (!isList || header.Items == nil):
		m.Objects = append(m.Objects, object)
		return nil
	case isList:
		m.Lists = append(m.Lists, schema.GroupKind{Group: object.Group, Kind: itemKind})
	// A playbook or a chart's values may hold objects at any depth.
	case object.Kind != "" || (applies && object.JSON[0] == '{' && header.Items == nil && mayHoldObjects(object.JSON)):
		m.Nameless = append(m.Nameless, object)
	}
	for i, item := range header.Items {
		kind := schema.GroupKind{Group: object.Group, Kind: itemKind}
		listed := Object{GroupKind: kind, File: object.File, JSON: item, Repeated: object.Repeated, position: items.item(strconv.Itoa(i))}
		if err := m.add(listed, applies); err != nil {
			return err
		}
	}
	return nil
}

// Backup is the kind of the first object in a backup's archive, whose version is that of the whole.
var Backup = schema.GroupVersionKind{Group: "oc-mco", Version: "v1", Kind: "Backup"}

func checkBackups(objects []Object) error {
	for _, object := range objects {
		if object.GroupKind != Backup.GroupKind() {
			continue
		}
		var header struct{ APIVersion string }
		if json.Unmarshal(object.JSON, &header) != nil || header.APIVersion != Backup.GroupVersion().String() {
			return fmt.Errorf("%s is from a backup in format %q, and this release reads %s; use a newer oc mco",
				object.File, header.APIVersion, Backup.GroupVersion())
		}
	}
	return nil
}

// pastFields hold the time of something that has happened. Others, such as a
// certificate's expiry or deletionTimestamp, may lie ahead.
var pastFields = map[string]bool{
	"creationTimestamp": true, "time": true, "timeAdded": true, "lastHeartbeatTime": true, "lastTransitionTime": true,
	"lastProbeTime": true, "lastUpdateTime": true, "lastUpdated": true, "lastTimestamp": true, "eventTime": true,
	"renewTime": true, "startedTime": true, "completionTime": true, "startedAt": true, "finishedAt": true,
}

// newestTime scans JSON, or YAML as kubectl writes it, as text, which is many times quicker than decoding it.
func newestTime(document []byte) (newest time.Time) {
	// The API server writes Z, and a program that has saved the file again may write an offset.
	for _, ending := range []string{`Z"`, `:00"`, `:30"`, `:45"`} {
		if newest = newestEndingIn(document, ending); !newest.IsZero() {
			break
		}
	}
	return newest.UTC()
}

func newestEndingIn(document []byte, ending string) (newest time.Time) {
	for {
		end := bytes.Index(document, []byte(ending))
		if end < 0 {
			return newest
		}
		before, value := cutLastQuote(document[:end+len(ending)-1])
		before = bytes.TrimRight(before, `": `)
		if key := before[bytes.LastIndexAny(before, "\" \n")+1:]; pastFields[string(key)] {
			if when, err := time.Parse(time.RFC3339, string(value)); err == nil && when.After(newest) {
				newest = when
			}
		}
		document = document[end+len(ending):]
	}
}

func cutLastQuote(text []byte) (before, after []byte) {
	quote := bytes.LastIndexByte(text, '"')
	return text[:max(quote, 0)], text[quote+1:]
}
