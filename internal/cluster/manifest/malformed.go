package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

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
