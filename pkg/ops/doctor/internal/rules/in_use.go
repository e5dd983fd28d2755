package rules

import (
	"encoding/json"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// sshKeys stands before each key, since the keys of all sources add up.
const sshKeys = "SSH keys"

// installersSource matches what a cluster has had from its first day, whatever its pools record.
var installersSource = pattern(`^99-(installer-ignition-.+|(master|worker|arbiter)-(ssh|fips))$`)

// providedBy names what a config puts on a node. It reads the bare JSON, since the config may be one that Ignition refuses.
func providedBy(config *mco.Config) (things []string) {
	var raw struct {
		Storage struct{ Files []struct{ Path string } }
		Systemd struct{ Units []struct{ Name string } }
		Passwd  struct {
			Users []struct {
				SSHAuthorizedKeys []string
				PasswordHash      string
			}
		}
	}
	// The decoder goes on past a field of the wrong type.
	_ = json.Unmarshal(config.Spec.Config.Raw, &raw)
	for _, user := range raw.Passwd.Users {
		for _, key := range user.SSHAuthorizedKeys {
			things = append(things, sshKeys+key)
		}
		if user.PasswordHash != "" {
			things = append(things, "the password")
		}
	}
	for _, file := range raw.Storage.Files {
		things = append(things, file.Path)
	}
	for _, unit := range raw.Systemd.Units {
		things = append(things, unit.Name)
	}
	if switchesKernel(config) {
		things = append(things, "the "+config.Spec.KernelType+" kernel")
	}
	return slices.Concat(things, config.Spec.KernelArguments, config.Spec.Extensions)
}

// lostWithout names what nodes have, and only this source still gives them, as when it has replaced another.
func lostWithout(e *exam, pool *mco.Pool, source *mco.Config) []string {
	name := pool.Status.Configuration.Name
	if mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded).Type != "" {
		name = pool.Spec.Configuration.Name
	}
	// Where the config was not read, the keys are too much to risk.
	had := mco.Filter(providedBy(source), isKey)
	if config := e.Bodies[name]; config != nil {
		had = providedBy(config)
	}
	things := mco.Filter(providedBy(source), func(thing string) bool { return slices.Contains(had, thing) })
	for _, other := range sourcesOf(e, pool) {
		if other != source && len(things) > 0 {
			given := providedBy(other)
			things = slices.DeleteFunc(things, func(thing string) bool { return slices.Contains(given, thing) })
		}
	}
	if keys, others := split(things, isKey); len(keys) > 0 {
		return append([]string{sshKeys}, others...)
	}
	return things
}

func isKey(thing string) bool { return strings.HasPrefix(thing, sshKeys) }
