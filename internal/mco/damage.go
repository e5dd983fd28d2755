package mco

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// DamagedAnnotations lists the keys of the node's config annotations whose value no MachineConfig could have as its name.
// A node writes its own annotations, so they may hold any text. An empty one is absent, and not damaged.
func (n Node) DamagedAnnotations() (keys []string) {
	for _, key := range []string{ondisk.CurrentConfigKey, ondisk.DesiredConfigKey} {
		if value := n.Annotations[key]; value != "" && !advice.IsName(value) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Damage names the damaged annotations, or is nil. It leaves out their text, which could pass for advice.
func (n Node) Damage() error {
	var problems []string
	for _, key := range n.DamagedAnnotations() {
		problems = append(problems, fmt.Sprintf("the %s annotation of node/%s is damaged: it is not a valid name", path.Base(key), n.Name))
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}

// NameOrDamaged is a config's name as a message shows it, where a node gave that name.
func NameOrDamaged(config string) string {
	if config != "" && !advice.IsName(config) {
		return "(a damaged name)"
	}
	return config
}
