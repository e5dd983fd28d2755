package change

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// wrapping is what the objects around one say of how it is applied.
type wrapping struct {
	merge             merge
	deletes, outlives bool
	// templates is set where a controller fills in {{ }} first.
	templates bool
	// terms has what decides whether it is enforced, so that a change to those counts as one to the object.
	terms string
}

// The kinds that carry other objects, as KIND.GROUP.
const (
	policy              = "Policy.policy.open-cluster-management.io"
	configurationPolicy = "ConfigurationPolicy.policy.open-cluster-management.io"
	manifestWork        = "ManifestWork.work.open-cluster-management.io"
	syncSet             = "SyncSet.hive.openshift.io"
	selectorSyncSet     = "SelectorSyncSet.hive.openshift.io"
	template            = "Template.template.openshift.io"
	// oldTemplate has the apiVersion v1, which oc process still takes.
	oldTemplate = "Template"
)

func isWrapper(object manifest.Object) bool {
	return slices.Contains([]string{policy, configurationPolicy, manifestWork, syncSet, selectorSyncSet, template, oldTemplate}, object.String())
}

// wrapper has the fields of all those kinds.
type wrapper struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		Disabled                               bool
		PolicyTemplates                        []objectTemplate `json:"policy-templates"`
		ObjectTemplates                        []objectTemplate `json:"object-templates"`
		Raw                                    string           `json:"object-templates-raw"`
		PruneObjectBehavior, RemediationAction string
		Workload                               struct{ Manifests []json.RawMessage }
		Resources, Patches                     []json.RawMessage
	}
	Objects    []json.RawMessage
	Parameters []struct {
		Name, Generate string
		Value          *string
		Required       bool
	}
	Labels map[string]string
}

type objectTemplate struct {
	ComplianceType   string          `json:"complianceType"`
	ObjectDefinition json.RawMessage `json:"objectDefinition"`
}

// unwrap takes what a policy holds as if it were enforced, and what a Template holds with its parameters' defaults.
func (r *reader) unwrap(object manifest.Object, within wrapping) error {
	var w wrapper
	if err := json.Unmarshal(object.JSON, &w); err != nil {
		r.skip(object, "it is malformed, so what it holds is not known")
		return nil
	}
	within.terms += fmt.Sprintln(object.Kind, object.Name, w.Spec.RemediationAction)
	each := func(pattern string, items []json.RawMessage) (err error) {
		for i, item := range items {
			err = cmp.Or(err, r.takePart(object, fmt.Sprintf(pattern, i), item, within))
		}
		return err
	}
	switch object.String() {
	case policy:
		for i, item := range w.Spec.PolicyTemplates {
			if field := fmt.Sprintf("spec.policy-templates[%d].objectDefinition", i); !w.Spec.Disabled {
				if err := r.takePart(object, field, item.ObjectDefinition, within); err != nil {
					return err
				}
			}
		}
		return nil
	case configurationPolicy:
		return r.unwrapPolicy(object, w, within)
	case manifestWork:
		within.merge = replacing
		return each("spec.workload.manifests[%d]", w.Spec.Workload.Manifests)
	case syncSet, selectorSyncSet:
		for _, patch := range w.Spec.Patches {
			if part, err := object.Part("spec.patches", patch); err != nil || slices.ContainsFunc(part.Nameless, r.mayChangeNodes) {
				r.skip(object, "it patches an object that changes nodes; give that object as it would be afterwards")
			}
		}
		return each("spec.resources[%d]", w.Spec.Resources)
	}
	for i, item := range w.Objects {
		filled, complete := w.fill(item)
		if err := r.count(manifest.Object{File: object.File, JSON: filled[min(len(item), len(filled)):]}); err != nil {
			return err
		}
		if err := r.takeFilled(object, fmt.Sprintf("objects[%d]", i), filled, complete, within); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) mayChangeNodes(object manifest.Object) bool {
	return isPreviewed(object) || whyNotPreviewed(r.client, object) != ""
}

func (r *reader) unwrapPolicy(object manifest.Object, w wrapper, within wrapping) error {
	within.outlives = !strings.HasPrefix(w.Spec.PruneObjectBehavior, "Delete")
	within.templates = w.Metadata.Annotations["policy.open-cluster-management.io/disable-templates"] != "true"
	field := "spec.object-templates[%d].objectDefinition"
	if raw := []byte(w.Spec.Raw); len(raw) > 0 {
		field = "spec.object-templates-raw[%d]"
		if bytes.Contains(raw, []byte("{{")) || manifest.CheckAliases(raw, &r.aliased) != nil || yaml.Unmarshal(raw, &w.Spec.ObjectTemplates) != nil {
			if mayRenderNodeKinds(manifest.Object{Text: raw}) || !kindLine.Match(raw) {
				r.skip(object, "its objects come from a template that only the cluster can fill in; give them in files of their own")
				r.unknown[len(r.unknown)-1].content = ""
			}
			return nil
		}
	}
	for i, item := range w.Spec.ObjectTemplates {
		if onlyChecks(item.ObjectDefinition) {
			continue
		}
		compliance := strings.ToLower(item.ComplianceType)
		within.deletes, within.merge = compliance == "mustnothave", adding
		if compliance == "mustonlyhave" {
			within.merge = replacing
		}
		if err := r.takePart(object, fmt.Sprintf(field, i), item.ObjectDefinition, within); err != nil {
			return err
		}
	}
	return nil
}

// onlyChecks is true of a definition that asks about an object's status, and says nothing of what it should be.
func onlyChecks(definition json.RawMessage) bool {
	var object mco.Object
	return json.Unmarshal(definition, &object) == nil && object.Status != nil && object.Spec == nil && object.Labels == nil
}

func (r *reader) takePart(outer manifest.Object, field string, value json.RawMessage, within wrapping) error {
	return r.takeFilled(outer, field, value, !within.templates || !bytes.Contains(value, []byte("{{")), within)
}

// takeFilled is for a value that is complete unless it has placeholders whose values are not known.
func (r *reader) takeFilled(outer manifest.Object, field string, value json.RawMessage, complete bool, within wrapping) error {
	if len(value) == 0 {
		return nil
	}
	part, err := outer.Part(field, value)
	if err != nil {
		return err
	}
	for _, object := range slices.Concat(part.Objects, part.Nameless) {
		switch {
		case !complete && (r.mayChangeNodes(object) || placeholder.MatchString(object.Kind)):
			r.skip(object, "its "+outer.Kind+" has values for it that are not in the file; "+renderIt)
			r.unknown[len(r.unknown)-1].content = ""
		case object.Name == "" && isPreviewed(object) && outer.String() == configurationPolicy:
			r.skip(object, "it has no name, so its policy covers every object of the kind")
		default:
			if err := r.take(object, within); err != nil {
				return err
			}
		}
	}
	return nil
}

var parameter = regexp.MustCompile(`"\$\{\{(\w+)\}\}"|\$\{(\w+)\}`)

// fill does as oc process does: ${NAME} is text, ${{NAME}} is JSON, and a name that is no parameter stays.
func (w wrapper) fill(object json.RawMessage) (filled json.RawMessage, complete bool) {
	complete, grown := true, 0
	filled = parameter.ReplaceAllFunc(object, func(reference []byte) []byte {
		name := strings.Trim(string(reference), `"${}`)
		for _, p := range w.Parameters {
			if p.Name != name {
				continue
			} else if p.Value == nil || (*p.Value == "" && (p.Required || p.Generate != "")) || grown > maxKeptSize {
				complete = false
				break
			}
			grown += len(*p.Value)
			quoted, _ := json.Marshal(*p.Value)
			if reference[0] != '"' {
				return quoted[1 : len(quoted)-1]
			} else if json.Valid([]byte(*p.Value)) {
				return []byte(*p.Value)
			}
			return quoted
		}
		return reference
	})
	if len(w.Labels) > 0 && complete {
		// The template's labels go on each object, and may have parameters too.
		patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"labels": w.Labels}})
		w.Labels = nil
		if patch, complete = w.fill(patch); complete {
			filled, _ = jsonpatch.MergePatch(filled, patch)
		}
	}
	return filled, complete
}
