package mco

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

const registriesPath = "/etc/containers/registries.conf"

type registriesFile struct {
	Search     []string   `toml:"unqualified-search-registries"`
	Registries []registry `toml:"registry"`
}

type registry struct {
	Prefix, Location  string
	Blocked, Insecure bool
	DigestOnly        bool     `toml:"mirror-by-digest-only"`
	Mirrors           []mirror `toml:"mirror"`
}

type mirror struct {
	Location string
	PullFrom string `toml:"pull-from-mirror"`
}

func (m mirror) digestOnly() bool { return m.PullFrom == "digest-only" }

// registriesOnlyGrow reports whether every image name still means the same
// image after the change, in which case the daemon skips the drain.
func registriesOnlyGrow(before, after *ignition.Config) (bool, error) {
	old, err := readRegistries(before)
	if err != nil {
		return false, err
	}
	next, err := readRegistries(after)
	if err != nil {
		return false, err
	}
	if len(next.Search) < len(old.Search) || !slices.Equal(old.Search, next.Search[:len(old.Search)]) {
		return false, nil
	}
	added := next.byScope()
	for scope, was := range old.byScope() {
		if now, kept := added[scope]; !kept || !now.extends(was) {
			return false, nil
		}
		delete(added, scope)
	}
	for _, now := range added {
		if (len(now.Mirrors) == 0 && !now.DigestOnly) || slices.ContainsFunc(now.Mirrors, func(m mirror) bool { return !m.digestOnly() }) {
			return false, nil
		}
	}
	return true, nil
}

func (r registry) extends(old registry) bool {
	if r.Prefix != old.Prefix || r.Location != old.Location || r.Blocked != old.Blocked || r.Insecure != old.Insecure {
		return false
	}
	unmatched := map[string]mirror{}
	for _, was := range old.Mirrors {
		unmatched[was.Location] = was
	}
	for _, now := range r.Mirrors {
		was, existed := unmatched[now.Location]
		harmless := now.digestOnly() || (existed && was.PullFrom == now.PullFrom) || (!existed && r.DigestOnly)
		if !harmless {
			return false
		}
		delete(unmatched, now.Location)
	}
	return len(unmatched) == 0
}

func (f registriesFile) byScope() map[string]registry {
	scopes := map[string]registry{}
	for _, r := range f.Registries {
		scopes[cmp.Or(r.Prefix, r.Location)] = r
	}
	return scopes
}

func readRegistries(config *ignition.Config) (registriesFile, error) {
	var parsed registriesFile
	for _, file := range config.Files() {
		if file.Path != registriesPath {
			continue
		}
		contents, err := file.Contents()
		if err != nil {
			return parsed, err
		}
		if err := ReadTOML(contents, &parsed); err != nil {
			return parsed, fmt.Errorf("reading %s: %w", registriesPath, err)
		}
	}
	return parsed, nil
}
