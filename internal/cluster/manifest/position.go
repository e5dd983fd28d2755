package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	yamlv3 "go.yaml.in/yaml/v3"
)

// These bound what is kept of one document, and of all under a path, only to find lines in it.
const maxKeptText, maxKeptTexts = 256 << 10, 8 << 20

// position is where an object stands in its file.
type position struct {
	// text is the document, which has linesBefore above it.
	text        []byte
	linesBefore int
	// within leads from the document to the object, in a list.
	within []string
	lines  *lineFinder
	// patches have set some of the object's fields, and the last one wins.
	patches []Object
}

// lineFinder keeps the tree of the document that was last asked about, since one may have many remarks and trees are large.
type lineFinder struct {
	mutex sync.Mutex
	text  []byte
	root  *yamlv3.Node
}

// rootOf is nil for a text that does not parse.
func (f *lineFinder) rootOf(text []byte) *yamlv3.Node {
	if len(text) == 0 {
		return nil
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !bytes.Equal(f.text, text) {
		var document yamlv3.Node
		f.text, f.root = text, nil
		if yamlv3.Unmarshal(text, &document) == nil && len(document.Content) > 0 {
			f.root = document.Content[0]
		}
	}
	return f.root
}

// Part is what a field of the object holds, with its place in the file.
func (o Object) Part(field string, value json.RawMessage) (*Manifest, error) {
	part := &Manifest{}
	return part, part.add(Object{File: o.File, JSON: value, Repeated: o.Repeated, position: o.position.item(fieldStep.FindAllString(field, -1)...)}, true)
}

// MadeFrom gives an object that a tool has made the place of the one that it was made from.
func (o Object) MadeFrom(source Object) Object {
	o.File, o.position = source.File, source.position
	return o
}

// PatchedBy has a field that one of the patches sets be found there.
func (o Object) PatchedBy(patches []Object) Object {
	o.position.patches = patches
	return o
}

func (p position) item(steps ...string) position {
	p.patches, p.within = nil, slices.Concat(p.within, steps)
	return p
}

var fieldStep = regexp.MustCompile(`\[[^\]]*\]|[^.\[\]]+`)

// Where gives FILE:LINE of a field such as spec.config.storage.files[0].mode,
// in which a file's path may stand for its index, or of the nearest field above
// it. Without a line it gives FILE.
func (o Object) Where(field string) string {
	for _, patch := range slices.Backward(o.position.patches) {
		if place, has := patch.find(field); has && strings.HasPrefix(field, "spec.") {
			return place
		}
	}
	place, _ := o.find(field)
	return place
}

func (o Object) find(field string) (place string, has bool) {
	node := o.position.lines.rootOf(o.position.text)
	if node == nil {
		return o.File, false
	}
	line := node.Line
	for _, step := range slices.Concat(o.position.within, fieldStep.FindAllString(field, -1)) {
		key, value := child(node, strings.Trim(step, "[]"))
		if has = value != nil; !has {
			break
		}
		node, line = value, key.Line
	}
	return fmt.Sprintf("%s:%d", o.File, o.position.linesBefore+line), has
}

func child(node *yamlv3.Node, step string) (key, value *yamlv3.Node) {
	if index, err := strconv.Atoi(step); err == nil && node.Kind == yamlv3.SequenceNode && index >= 0 && index < len(node.Content) {
		return node.Content[index], node.Content[index]
	}
	for i := 0; node.Kind == yamlv3.SequenceNode && i < len(node.Content); i++ {
		if key, path := child(node.Content[i], "path"); path != nil && path.Value == step {
			return key, node.Content[i]
		}
	}
	for i := 0; node.Kind == yamlv3.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == step {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

// Malformed explains an error from decoding the object, in the file's terms.
func (o Object) Malformed(err error) error {
	what := "the document"
	if o.Name != "" {
		what = o.Kind + "/" + o.Name
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || mismatch.Field == "" {
		return fmt.Errorf("%s: %s is malformed: %w", o.Where(""), strings.TrimPrefix(what, "/"), err)
	}
	var steps []string
	for step := range strings.SplitSeq(mismatch.Field, ".") {
		// The path has Go's names for embedded and untagged fields.
		if step != "" && step != "ObjectMeta" && step != "TypeMeta" {
			steps = append(steps, strings.ToLower(step[:1])+step[1:])
		}
	}
	field := strings.Join(steps, ".")
	wanted := map[reflect.Kind]string{
		reflect.String: "text", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Map: "a map", reflect.Struct: "a map",
	}[mismatch.Type.Kind()]
	if wanted == "" {
		wanted = "a number"
	}
	found := strings.NewReplacer("string", "text", "object", "a map", "array", "a list", "number", "a number", "bool", "true or false").Replace(mismatch.Value)
	return fmt.Errorf("%s: %s is malformed: %s has %s where %s belongs", o.Where(field), strings.TrimPrefix(what, "/"), field, found, wanted)
}
