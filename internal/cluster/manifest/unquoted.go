package manifest

import (
	"encoding/json"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// toJSON converts one YAML document. It is strict, because with a repeated key
// one of the values would be lost.
func toJSON(text []byte) (json.RawMessage, error) {
	if err := checkAliases(text); err != nil {
		return nil, err
	}
	document, err := yaml.YAMLToJSONStrict(text)
	if err != nil || metadataIsText(document) {
		return document, err
	}
	// Some tools leave a value such as 0000 or true unquoted. Labels and
	// annotations can only be text, so read them as they were spelt.
	var tree yamlv3.Node
	if err := yamlv3.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	quoteMetadata(&tree)
	if text, err = yamlv3.Marshal(&tree); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSONStrict(text)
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
