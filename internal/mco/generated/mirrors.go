package generated

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const registriesPath = "/etc/containers/registries.conf"

// MirrorRule is one entry of a mirror set of any kind.
type MirrorRule struct {
	Source  string                      `json:"source"`
	Mirrors []string                    `json:"mirrors"`
	Policy  configv1.MirrorSourcePolicy `json:"mirrorSourcePolicy"`
	// Field is its place in the object.
	Field string `json:"-"`

	byTag  bool
	object *mco.Object
}

// MirrorRules is empty for an object of another kind.
func MirrorRules(object *mco.Object) []MirrorRule {
	key := map[string]string{
		mco.KindDigestMirrorSet: "imageDigestMirrors", mco.KindTagMirrorSet: "imageTagMirrors", mco.KindContentSourcePolicy: "repositoryDigestMirrors",
	}[object.Kind]
	rules := mco.SpecOf[[]MirrorRule](&mco.Object{Spec: mco.SpecOf[map[string]json.RawMessage](object)[key]})
	for i := range rules {
		rule := &rules[i]
		rule.Field, rule.byTag, rule.object = fmt.Sprintf("spec.%s[%d]", key, i), object.Kind == mco.KindTagMirrorSet, object
		if object.Kind == mco.KindContentSourcePolicy {
			rule.Policy = ""
		}
	}
	return rules
}

const hostLabel = `[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?`

var (
	repository = regexp.MustCompile(`^` + hostLabel + `(\.` + hostLabel + `)*(:\d+)?(/[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*)*$`)
	wildcard   = regexp.MustCompile(`^\*(\.` + hostLabel + `)+$`)
)

// IsSource reports whether a text is a registry or repository without scheme, tag or digest, or a wildcard.
func IsSource(text string) bool { return repository.MatchString(text) || wildcard.MatchString(text) }

// Malformed names the field that is no registry or repository, or is "".
func (r MirrorRule) Malformed() (field, message string) {
	const form = "%q is not a registry or repository, such as registry.example.com/apps, without a scheme, tag or digest"
	if !IsSource(r.Source) {
		return r.Field + ".source", fmt.Sprintf(form, r.Source)
	}
	for i, mirror := range r.Mirrors {
		if !repository.MatchString(mirror) {
			return fmt.Sprintf("%s.mirrors[%d]", r.Field, i), fmt.Sprintf(form, mirror)
		}
	}
	return "", ""
}

func (r MirrorRule) blocksSource() bool { return r.Policy == configv1.NeverContactSource }

func (r MirrorRule) String() string { return mco.Mention(r.object.Kind, r.object.Name) }

func blameRules(message string, rules ...MirrorRule) error {
	fault := blame{problem{message: message}, map[string]string{}}
	for _, rule := range rules {
		fault.fields[mco.Ref(rule.object.Kind, rule.object.Name)] = rule.Field
	}
	return fault
}

// InvalidMirrors says why the controller cannot use the mirror sets among some objects, and gives the Refs of those at fault.
func InvalidMirrors(objects []*mco.Object) (refs []string, err error) {
	err = validateRules(registryInputsOf(objects).rules)
	fault, _ := errors.AsType[blame](err)
	return slices.Sorted(maps.Keys(fault.fields)), err
}

func validateRules(rules []MirrorRule) error {
	first := map[string]MirrorRule{}
	for _, rule := range rules {
		other, seen := first[rule.Source]
		switch _, malformed := rule.Malformed(); {
		case malformed != "":
			return blameRules(fmt.Sprintf("in %s, %s", rule, malformed), rule)
		case seen && other.blocksSource() != rule.blocksSource():
			return blameRules(fmt.Sprintf("%s and %s give %s different values of mirrorSourcePolicy; make them agree", other, rule, rule.Source), other, rule)
		case rule.blocksSource() && slices.Contains(rule.Mirrors, rule.Source):
			return blameRules(fmt.Sprintf("%s never contacts %s, and lists it as its own mirror; remove one", rule, rule.Source), rule)
		case !seen:
			first[rule.Source] = rule
		}
	}
	return nil
}

// registriesFile has the keys that the operator writes, in its order.
type registriesFile struct {
	Registries    []*registry `toml:"registry"`
	Search        []string    `toml:"unqualified-search-registries"`
	ShortNameMode string      `toml:"short-name-mode"`
	AuthHelper    *string     `toml:"additional-layer-store-auth-helper"`
}

type registry struct {
	Prefix     string   `toml:"prefix"`
	Location   string   `toml:"location,omitempty"`
	Insecure   bool     `toml:"insecure,omitempty"`
	Mirrors    []mirror `toml:"mirror,omitempty"`
	Blocked    bool     `toml:"blocked,omitempty"`
	DigestOnly bool     `toml:"mirror-by-digest-only,omitempty"`
}

type mirror struct {
	Location string `toml:"location,omitempty"`
	Insecure bool   `toml:"insecure,omitempty"`
	PullFrom string `toml:"pull-from-mirror,omitempty"`
}

func (r *registry) scope() string { return cmp.Or(r.Prefix, r.Location) }

func (f registriesFile) text(withHelper bool) []byte {
	if withHelper {
		f.AuthHelper = cmp.Or(f.AuthHelper, new(""))
	}
	return toTOML(f)
}

// editRegistries adds the rules and lists to the template. Before 4.13, digest-only is marked on the registry and not on each mirror.
func editRegistries(base []byte, rules []MirrorRule, insecure, blocked []string, marksRegistry bool) (conf registriesFile, err error) {
	if err := mco.ReadTOML(base, &conf); err != nil {
		return conf, fmt.Errorf("the %s that the operator starts from does not parse: %w", registriesPath, err)
	}
	byScope := map[string]*registry{}
	for _, entry := range conf.Registries {
		byScope[entry.scope()] = entry
	}
	entryOf := func(scope string) *registry {
		if byScope[scope] == nil {
			byScope[scope] = &registry{Location: scope}
			if strings.HasPrefix(scope, "*.") {
				byScope[scope] = &registry{Prefix: scope}
			}
			conf.Registries = append(conf.Registries, byScope[scope])
		}
		return byScope[scope]
	}
	var mirrored []MirrorRule
	for _, pullFrom := range []string{"digest-only", "tag-only"} {
		for _, rule := range mergeRules(mco.Filter(rules, func(r MirrorRule) bool { return r.byTag == (pullFrom == "tag-only") })) {
			entry := entryOf(rule.Source)
			entry.Blocked, entry.DigestOnly = entry.Blocked || rule.blocksSource(), marksRegistry
			for _, location := range rule.Mirrors {
				entry.Mirrors = append(entry.Mirrors, mirror{Location: location, PullFrom: pullFrom})
				if marksRegistry {
					entry.Mirrors[len(entry.Mirrors)-1].PullFrom = ""
				}
			}
			mirrored = append(mirrored, rule)
		}
	}
	for _, scope := range slices.Concat(blocked, insecure) {
		entryOf(scope)
	}
	for _, entry := range conf.Registries {
		entry.Insecure, entry.Blocked = entry.Insecure || withinAny(entry.scope(), insecure), entry.Blocked || withinAny(entry.scope(), blocked)
		for i, m := range entry.Mirrors {
			entry.Mirrors[i].Insecure = m.Insecure || withinAny(m.Location, insecure)
		}
	}
	return conf, inheritMirrors(conf, mirrored, byScope)
}

// inheritMirrors gives an entry that is only blocked or insecure the mirrors of a source above it, which it would otherwise hide.
func inheritMirrors(conf registriesFile, mirrored []MirrorRule, byScope map[string]*registry) error {
	for _, entry := range mco.Filter(conf.Registries, func(r *registry) bool { return len(r.Mirrors) == 0 }) {
		i := slices.IndexFunc(mirrored, func(rule MirrorRule) bool { return within(entry.scope(), rule.Source) })
		if i < 0 {
			continue
		}
		outer := byScope[mirrored[i].Source]
		rest, found := strings.CutPrefix(entry.scope(), outer.scope())
		if !found {
			message := fmt.Sprintf("%s mirrors %s, and the operator cannot have %s blocked or insecure under a wildcard", mirrored[i], outer.scope(),
				entry.scope())
			return blameRules(message, mirrored[i])
		}
		entry.DigestOnly = outer.DigestOnly
		for _, m := range outer.Mirrors {
			m.Location += rest
			entry.Mirrors = append(entry.Mirrors, m)
		}
	}
	return nil
}

// mergeRules gives one rule for each source, sorted. A rule that names only its own source counts for nothing.
func mergeRules(rules []MirrorRule) (merged []MirrorRule) {
	bySource := map[string][]MirrorRule{}
	for _, rule := range rules {
		if slices.ContainsFunc(rule.Mirrors, func(m string) bool { return m != rule.Source }) {
			bySource[rule.Source] = append(bySource[rule.Source], rule)
		}
	}
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		var chains [][]string
		for _, rule := range bySource[source] {
			if chain := rule.Mirrors; slices.Contains(chain, source) {
				chains = append(chains, chain)
			} else {
				chains = append(chains, append(slices.Clone(chain), source))
			}
		}
		rule := bySource[source][0]
		// The source is tried last in any case.
		if rule.Mirrors = inCommonOrder(chains); rule.Mirrors[len(rule.Mirrors)-1] == source {
			rule.Mirrors = rule.Mirrors[:len(rule.Mirrors)-1]
		}
		merged = append(merged, rule)
	}
	return merged
}

// inCommonOrder keeps the order of each list, breadth first. Names decide a tie, and where the lists contradict each other.
func inCommonOrder(chains [][]string) (order []string) {
	names, followers, waitsFor := sets.New[string](), map[string]sets.Set[string]{}, map[string]int{}
	for _, chain := range chains {
		names.Insert(chain...)
		for i, name := range chain[1:] {
			if followers[chain[i]] == nil {
				followers[chain[i]] = sets.New[string]()
			}
			if !followers[chain[i]].Has(name) {
				followers[chain[i]].Insert(name)
				waitsFor[name]++
			}
		}
	}
	byName := sets.List(names)
	ready := mco.Filter(byName, func(name string) bool { return waitsFor[name] == 0 })
	for names.Len() > 0 {
		if len(ready) == 0 {
			ready, byName = []string{byName[0]}, byName[1:]
		}
		name := ready[0]
		if ready = ready[1:]; !names.Has(name) {
			continue
		}
		order = append(order, name)
		names.Delete(name)
		for _, follower := range sets.List(followers[name]) {
			if waitsFor[follower]--; waitsFor[follower] == 0 {
				ready = append(ready, follower)
			}
		}
	}
	return order
}

// mirrorsOf gives a repository's name in each mirror of the entry that matches it best.
func (f registriesFile) mirrorsOf(name string) (names []string) {
	var best *registry
	for _, entry := range f.Registries {
		if within(name, entry.scope()) && (best == nil || len(entry.scope()) > len(best.scope())) {
			best = entry
		}
	}
	if best == nil {
		return nil
	}
	rest, found := strings.CutPrefix(name, best.scope())
	if !found {
		// A wildcard stands for the whole host.
		_, rest, _ = strings.Cut(name, "/")
		rest = strings.TrimSuffix("/"+rest, "/")
	}
	for _, m := range best.Mirrors {
		names = append(names, m.Location+rest)
	}
	return names
}
