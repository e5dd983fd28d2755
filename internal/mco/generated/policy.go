package generated

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	policyPath      = "/etc/containers/policy.json"
	sigstorePath    = "/etc/containers/registries.d/sigstore-registries.yaml"
	namespaceFolder = "/etc/crio/policies"
)

// requirements are what images must meet, by scope.
type requirements map[string][]json.RawMessage

type policyFile struct {
	Default    []json.RawMessage       `json:"default"`
	Transports map[string]requirements `json:"transports"`
}

var (
	acceptAll = []json.RawMessage{[]byte(`{"type":"insecureAcceptAnything"}`)}
	rejectAll = []json.RawMessage{[]byte(`{"type":"reject"}`)}
)

// imagePolicies is what ClusterImagePolicies ask for, and ImagePolicies by the path of their namespace's file.
type imagePolicies struct {
	cluster    requirements
	namespaces map[string]requirements
}

// imagePoliciesIn reads them back from the files that the operator has made, since no change that is previewed alters them.
func imagePoliciesIn(files []file) imagePolicies {
	policies := imagePolicies{cluster: requirements{}, namespaces: map[string]requirements{}}
	for _, f := range files {
		var policy policyFile
		if json.Unmarshal(f.contents, &policy) != nil {
			continue
		}
		signed := requirements{}
		for scope, all := range policy.Transports["docker"] {
			// A namespace's file repeats the cluster's scopes, and comes after that one.
			own := mco.Filter(all, func(r json.RawMessage) bool { return bytes.Contains(r, []byte(`"sigstoreSigned"`)) })
			if len(own) > 0 && policies.cluster[scope] == nil {
				signed[scope] = own
			}
		}
		if f.path == policyPath {
			policies.cluster = signed
		} else if path.Dir(f.path) == namespaceFolder {
			policies.namespaces[f.path] = signed
		}
	}
	return policies
}

func (p imagePolicies) scopes() []string {
	scopes := sets.KeySet(p.cluster)
	for _, own := range p.namespaces {
		scopes.Insert(slices.Collect(maps.Keys(own))...)
	}
	return sets.List(scopes)
}

func (p *predictor) validateLists(l lists, policies imagePolicies) error {
	if len(l.allowed) > 0 && len(l.rejected) > 0 && !slices.Equal(l.allowed, []string{repositoryOf(p.ReleaseImage)}) {
		return blameImage("", "image/cluster has both allowed and blocked registries; keep one list")
	}
	for _, scope := range policies.scopes() {
		if len(l.allowed) > 0 && !withinAny(scope, l.allowed) {
			return blameImage(".allowedRegistries", "an image policy has the scope %s, which image/cluster does not allow; add it", scope)
		} else if withinAny(scope, l.rejected) {
			return blameImage(".blockedRegistries", "an image policy has the scope %s, which image/cluster blocks; remove one", scope)
		}
	}
	return cmp.Or(validateScopes(".blockedRegistries", l.rejected), validateScopes(".allowedRegistries", l.allowed))
}

func (p *predictor) policyFiles(pool string, l lists, policies imagePolicies, conf registriesFile) ([]file, error) {
	if err := p.validateLists(l, policies); err != nil {
		return nil, err
	}
	base, err := p.template("01-%s-container-runtime", pool, policyPath)
	if err != nil {
		return nil, err
	}
	var policy policyFile
	if err := json.Unmarshal(base, &policy); err != nil {
		return nil, fmt.Errorf("the %s that the operator starts from does not parse: %w", policyPath, err)
	}
	scopes := requirements{}
	for _, scope := range l.allowed {
		policy.Default, scopes[scope] = rejectAll, acceptAll
	}
	for _, scope := range l.rejected {
		policy.Default, scopes[scope] = acceptAll, rejectAll
	}
	maps.Copy(scopes, policies.cluster)
	files := []file{{policyPath, base}}
	if len(scopes) > 0 {
		files[0].contents = p.policyText(policy, scopes)
	}
	if signed := policies.scopes(); len(signed) > 0 {
		files = append(files, file{sigstorePath, sigstoreRegistries(signed, conf)})
	}
	for _, name := range slices.Sorted(maps.Keys(policies.namespaces)) {
		own := maps.Clone(scopes)
		for scope, more := range policies.namespaces[name] {
			own[scope] = slices.Concat(own[scope], more)
		}
		files = append(files, file{name, p.policyText(policy, own)})
	}
	return files, nil
}

func (p *predictor) policyText(policy policyFile, scopes requirements) []byte {
	atomic := maps.Clone(scopes)
	maps.DeleteFunc(atomic, func(scope string, _ []json.RawMessage) bool {
		return strings.Count(scope, "/") >= 3 && !p.before("4.14")
	})
	transports := map[string]requirements{}
	maps.Copy(transports, policy.Transports)
	transports["docker"], transports["atomic"] = scopes, atomic
	policy.Transports = transports
	if p.before("4.17") {
		return encode(policy)
	}
	text, _ := json.MarshalIndent(policy, "", "  ")
	return text
}

// sigstoreRegistries has signatures looked up in each signed scope, and in its mirrors.
func sigstoreRegistries(scopes []string, conf registriesFile) []byte {
	docker := map[string]map[string]bool{}
	add := func(names ...string) {
		for _, name := range names {
			docker[name] = map[string]bool{"use-sigstore-attachments": true}
		}
	}
	for _, scope := range scopes {
		add(scope)
		name := repositoryOf(scope)
		add(conf.mirrorsOf(name)...)
		for _, entry := range conf.Registries {
			switch {
			case entry.scope() != scope && within(entry.scope(), scope):
				add(conf.mirrorsOf(entry.scope())...)
				if entry.Location != "" {
					add(entry.Location)
				}
			case entry.Location != "" && within(name, entry.Location):
				add(name)
			}
		}
	}
	text, _ := yaml.Marshal(map[string]map[string]map[string]bool{"docker": docker})
	return text
}
