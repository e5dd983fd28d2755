package ignition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/ign-converter/translate/v23tov30"
	errors2 "github.com/coreos/ignition/config/shared/errors"
	v22 "github.com/coreos/ignition/config/v2_2"
	types22 "github.com/coreos/ignition/config/v2_2/types"
	v23 "github.com/coreos/ignition/config/v2_3"
	to31 "github.com/coreos/ignition/v2/config/v3_1/translate"
	to32 "github.com/coreos/ignition/v2/config/v3_2/translate"
	to33 "github.com/coreos/ignition/v2/config/v3_3/translate"
	to34 "github.com/coreos/ignition/v2/config/v3_4/translate"
	to35 "github.com/coreos/ignition/v2/config/v3_5/translate"
)

// parseSpec2 lifts a spec 2 config. The operator drops duplicates first, which
// leaves files and units reversed; that order is part of the rendered name.
func parseSpec2(raw []byte, version string) (*Config, error) {
	old, problems, err := v22.Parse(raw)
	if errors.Is(err, errors2.ErrUnknownVersion) {
		return nil, unsupportedSpec(version)
	} else if err != nil {
		// The report's own text quotes the config, secrets and all.
		var causes []string
		for _, entry := range problems.Entries {
			causes = append(causes, entry.Message)
		}
		return nil, fmt.Errorf("%w: %s", err, strings.Join(causes, "; "))
	}
	old.Storage.Files = lastFilesFirst(old.Storage.Files)
	old.Systemd.Units = lastUnitsFirst(old.Systemd.Units)
	if old.Passwd.Users, err = pooledCoreUser(old.Passwd.Users); err != nil {
		return nil, err
	}
	v30, err := v23tov30.Translate(v23.Translate(old), map[string]string{"root": "/"})
	if err != nil {
		// The converter has a line for each place, and names none.
		lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
		var distinct []string
		for _, line := range lines {
			if !slices.Contains(distinct, line) {
				distinct = append(distinct, line)
			}
		}
		return nil, fmt.Errorf("spec %s does not convert to spec 3: %s", version, strings.Join(distinct, " "))
	}
	var warnings []Problem
	for _, entry := range problems.Entries {
		warnings = append(warnings, Problem{Message: entry.Message})
	}
	return newConfig(version, to35.Translate(to34.Translate(to33.Translate(to32.Translate(to31.Translate(v30))))), warnings)
}

func lastFilesFirst(files []types22.File) []types22.File {
	var kept []types22.File
	for _, file := range slices.Backward(files) {
		if !slices.ContainsFunc(kept, func(k types22.File) bool { return k.Path == file.Path }) {
			kept = append(kept, file)
		}
	}
	return kept
}

func lastUnitsFirst(units []types22.Unit) []types22.Unit {
	var kept []types22.Unit
	for _, unit := range slices.Backward(units) {
		winner := slices.IndexFunc(kept, func(k types22.Unit) bool { return k.Name == unit.Name })
		if winner < 0 {
			kept = append(kept, unit)
			continue
		}
		for _, dropin := range unit.Dropins {
			if !slices.ContainsFunc(kept[winner].Dropins, func(k types22.SystemdDropin) bool { return k.Name == dropin.Name }) {
				kept[winner].Dropins = append(kept[winner].Dropins, dropin)
			}
		}
	}
	return kept
}

func pooledCoreUser(users []types22.PasswdUser) ([]types22.PasswdUser, error) {
	if len(users) == 0 {
		return users, nil
	}
	var keys []types22.SSHAuthorizedKey
	for _, user := range slices.Backward(users) {
		if user.Name != coreUser {
			return nil, fmt.Errorf("passwd.users names %q, and a spec 2 config may only name %s", user.Name, coreUser)
		}
		for _, key := range user.SSHAuthorizedKeys {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	core := users[len(users)-1]
	core.SSHAuthorizedKeys = keys
	return []types22.PasswdUser{core}, nil
}
