package redact

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// mostNested bounds configs within configs. Whatever lies deeper counts as a secret.
const mostNested = 4

// InDocument reports whether a JSON document holds a secret, and so cannot be printed whole: an object of Kubernetes,
// or an Ignition config of any spec. It looks into files, user-data and merged configs. What it cannot decode counts.
func InDocument(document []byte) bool { return inDocument(document, 0) }

func inDocument(document []byte, depth int) bool {
	var tree any
	return depth > mostNested || json.Unmarshal(document, &tree) != nil || inValue(tree, Readable, depth)
}

// inValue takes the file that any data URL below is the contents of.
func inValue(value any, file File, depth int) bool {
	switch value := value.(type) {
	case string:
		return Readable.Holds(value)
	case []any:
		return slices.ContainsFunc(value, func(element any) bool { return inValue(element, file, depth) })
	case map[string]any:
		// Ignition reads its keys in any case.
		fields := map[string]any{}
		for key, field := range value {
			if _, repeated := fields[strings.ToLower(key)]; repeated {
				return true
			}
			fields[strings.ToLower(key)] = field
		}
		return inFields(fields, file, depth)
	}
	return false
}

func inFields(fields map[string]any, file File, depth int) bool {
	if path, isFile := fields["path"].(string); isFile {
		file.Path = path
		if mode, isSet := fields["mode"].(float64); isSet {
			file.Mode = fs.FileMode(mode)
		}
	}
	for key, field := range fields {
		text, _ := field.(string)
		list, _ := field.([]any)
		var found bool
		switch {
		case key == "httpheaders":
			found = len(list) > 0
		case key == "passwordhash":
			found = text != ""
		case key == "keyfile":
			found = inValue(field, File{}, depth)
		case key == "userdata" && text != "":
			userData, err := base64.StdEncoding.DecodeString(text)
			found = err != nil || inDocument(userData, depth+1)
		case key == "source" && strings.HasPrefix(text, "data:"):
			compression, _ := fields["compression"].(string)
			found = inSource(text, compression, file, depth)
		default:
			found = inValue(field, file, depth)
		}
		if found {
			return true
		}
	}
	return false
}

func inSource(source, compression string, file File, depth int) bool {
	contents, err := ignition.DecodeSource(source, compression)
	if err != nil {
		return true
	} else if file == Readable && json.Valid(contents) && strings.Contains(strings.ToLower(string(contents)), `"ignition"`) {
		return inDocument(contents, depth+1)
	}
	return file.Holds(string(contents))
}
