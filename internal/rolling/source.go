package rolling

import (
	"encoding/json"
	"maps"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// Source is a MachineConfig that a rollout changes.
type Source struct {
	Name   string  `json:"name"`
	Before Version `json:"before,omitzero"`
	After  Version `json:"after,omitzero"`
}

// Version is the zero value where the object does not exist.
type Version struct {
	Digest string `json:"digest"`
	// Secret holds the object.
	Secret string `json:"secret"`
}

func (s Source) String() string {
	switch {
	case s.Before == Version{}:
		return "create " + s.Name
	case s.After == Version{}:
		return "delete " + s.Name
	}
	return "change " + s.Name
}

// Digest covers what a render depends on, however it is spelt. It is "" for nil.
func Digest(config *mco.Config) string {
	if config == nil {
		return ""
	}
	// Both came from JSON.
	var tree any
	data, _ := json.Marshal(map[string]any{"labels": config.Labels, "spec": config.Spec})
	_ = json.Unmarshal(data, &tree)
	data, _ = json.Marshal(withoutBlanks(tree))
	return ondisk.Checksum(data)
}

// withoutBlanks drops what the API server may: nulls, and empty lists and objects.
func withoutBlanks(tree any) any {
	switch value := tree.(type) {
	case map[string]any:
		for key := range value {
			value[key] = withoutBlanks(value[key])
		}
		if maps.DeleteFunc(value, func(_ string, child any) bool { return child == nil }); len(value) == 0 {
			return nil
		}
	case []any:
		for i := range value {
			value[i] = withoutBlanks(value[i])
		}
		if len(value) == 0 {
			return nil
		}
	}
	return tree
}
