package mco

import (
	"encoding/json"
	"maps"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Digest covers what a render depends on, however it is spelt. It is "" for nil.
func Digest(config *Config) string {
	if config == nil {
		return ""
	}
	// Both came from JSON.
	var tree any
	data, _ := json.Marshal(map[string]any{"labels": config.Labels, "spec": config.Spec})
	_ = json.Unmarshal(data, &tree)
	data, _ = json.Marshal(WithoutBlanks(tree))
	return ondisk.Checksum(data)
}

// WithoutBlanks drops, in place, what the API server may: nulls, and empty lists and objects.
func WithoutBlanks(tree any) any {
	switch value := tree.(type) {
	case map[string]any:
		for key := range value {
			value[key] = WithoutBlanks(value[key])
		}
		maps.DeleteFunc(value, func(_ string, child any) bool { return child == nil })
		if len(value) == 0 {
			return nil
		}
	case []any:
		for i := range value {
			value[i] = WithoutBlanks(value[i])
		}
		if len(value) == 0 {
			return nil
		}
	}
	return tree
}
