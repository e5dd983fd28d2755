package generated

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	searchPath   = "/etc/containers/registries.conf.d/01-image-searchRegistries.conf"
	sourcesField = "spec.registrySources"
)

// registryInputs is what all the mirror sets and Image/cluster ask for together.
type registryInputs struct {
	configv1.RegistrySources
	rules []MirrorRule
	// hasSets is true even of a set without rules, which makes the operator write registries.conf.
	hasSets bool
}

func registryInputsOf(objects []*mco.Object) (in registryInputs) {
	for _, object := range objects {
		if object.Kind == mco.KindImage && object.Name == "cluster" {
			in.RegistrySources = mco.SpecOf[configv1.ImageSpec](object).RegistrySources
		} else if object.Kind != mco.KindImage && slices.Contains(mco.RegistryKinds, object.Kind) {
			in.rules, in.hasSets = append(in.rules, MirrorRules(object)...), true
		}
	}
	return in
}

// blame is a problem of some objects, any of which a change could mend.
type blame struct {
	problem
	// fields has the field at fault in each, by Ref.
	fields map[string]string
}

func blameImage(field, format string, args ...any) error {
	return blame{problem{message: fmt.Sprintf(format, args...)}, map[string]string{mco.Ref(mco.KindImage, "cluster"): sourcesField + field}}
}

// syncRegistries makes the config of each built-in pool again, from all the objects.
func (p *predictor) syncRegistries(edits []mco.Edit) {
	if len(edits) == 0 {
		return
	}
	objects := slices.Clone(p.Objects)
	var places []string
	for _, edit := range edits {
		objects = slices.DeleteFunc(objects, func(o *mco.Object) bool { return o.Kind == edit.Kind && o.Name == edit.Name })
		if edit.Wanted != nil {
			objects = append(objects, edit.Wanted)
		}
		places = append(places, edit.Place(""))
	}
	was, in := registryInputsOf(p.Objects), registryInputsOf(objects)
	pools := mco.Filter(p.next, isBuiltIn)
	if len(pools) == 0 {
		p.Unknown[mco.WorkerPool] = edits[0].String() + " cannot be previewed: no pool has the label " + builtInKey
	}
	for _, pool := range pools {
		err := p.syncRegistriesOf(pool.Name, was, in, mco.ListNames(places))
		if fault, rejected := errors.AsType[blame](err); rejected {
			p.rejectRegistries(edits, fault)
			return
		} else if err != nil {
			p.Unknown[pool.Name] = fmt.Sprintf("%s cannot be previewed: %v", edits[0], err)
		}
	}
	if i := slices.IndexFunc(edits, func(e mco.Edit) bool { return e.Kind == mco.KindImage }); i >= 0 {
		p.warnOfImageLists(edits[i], in)
	}
}

func (p *predictor) rejectRegistries(edits []mco.Edit, fault blame) {
	const effect = ". The operator only logs this, and makes no change to registries until it is mended"
	i := max(slices.IndexFunc(edits, func(e mco.Edit) bool { return fault.fields[e.Ref()] != "" }), 0)
	fault.field = fault.fields[edits[i].Ref()]
	p.reject(edits[i], fault.problem, effect)
}

func (p *predictor) syncRegistriesOf(pool string, was, in registryInputs, from string) error {
	name := "99-" + pool + "-generated-registries"
	present := filesOf(p.Configs[name])
	files, err := p.registryFiles(pool, in, present)
	if err != nil {
		return err
	}
	guess := p.newerRelease()
	if p.before("4.13") {
		guess = "4.12 spells registries.conf in its own way"
	}
	unread := mco.Filter(p.Unread, func(kind string) bool { return slices.Contains(mco.RegistryKinds, kind) })
	switch again, err := p.registryFiles(pool, was, present); {
	case err == nil && sameFiles(again, present):
		if len(present) > 0 {
			guess = ""
		}
	case len(unread) > 0:
		return fmt.Errorf("machineconfig/%s comes from objects that were not read, of the kinds %s; add those to the offline files",
			name, strings.Join(unread, ", "))
	case err != nil:
		// The controller is stalled, so the present config is no test of the rules.
	case sameFiles(again, files):
		return nil
	default:
		guess = "making machineconfig/" + name + " again from the cluster's objects gives other bytes than the operator's"
	}
	if len(in.BlockedRegistries) > 0 && p.ReleaseImage == "" {
		guess = "the release's image, which cannot be blocked, is not known without the ClusterVersion"
	}
	if !sameFiles(files, present) {
		p.Written[name] = Config{Config: p.newConfig(name, pool, files), From: from, Guess: guess}
	}
	return nil
}

// registryFiles takes the image policies from the present files.
func (p *predictor) registryFiles(pool string, in registryInputs, present []file) (files []file, err error) {
	lists := p.listsOf(in)
	var conf registriesFile
	withHelper := !p.before("4.19")
	if i := slices.IndexFunc(present, func(f file) bool { return f.path == registriesPath }); i >= 0 {
		withHelper = bytes.Contains(present[i].contents, []byte("additional-layer-store-auth-helper"))
	}
	if in.InsecureRegistries != nil || lists.blocked != nil || in.hasSets {
		if err := cmp.Or(validateRules(in.rules), validateScopes(".insecureRegistries", in.InsecureRegistries),
			validateScopes(".blockedRegistries", lists.blocked)); err != nil {
			return nil, err
		}
		base, err := p.template("01-%s-container-runtime", pool, registriesPath)
		if err != nil {
			return nil, err
		}
		if conf, err = editRegistries(base, in.rules, in.InsecureRegistries, lists.blocked, p.before("4.13")); err != nil {
			return nil, err
		}
		files = append(files, file{registriesPath, conf.text(withHelper)})
	}
	policies := imagePoliciesIn(present)
	rewritten := policies.scopes()
	if release := repositoryOf(p.ReleaseImage); release != "" && withinAny(release, in.BlockedRegistries) {
		rewritten = append(rewritten, release)
	}
	if err := mayNotRewrite(in.rules, rewritten); err != nil {
		return nil, err
	} else if lists.rejected != nil || lists.allowed != nil || len(policies.scopes()) > 0 {
		more, err := p.policyFiles(pool, lists, policies, conf)
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	if search := in.ContainerRuntimeSearchRegistries; search != nil {
		files = append(files, file{searchPath, registriesFile{Search: search}.text(withHelper)})
	}
	return files, nil
}

// mayNotRewrite is for the scopes that the controller looks up in the mirrors. It fails if that gives a name without a repository, and a wildcard
// gives odd names too.
func mayNotRewrite(rules []MirrorRule, scopes []string) error {
	for _, rule := range rules {
		isHost := func(name string) bool { return !strings.Contains(name, "/") }
		odd := (strings.HasPrefix(rule.Source, "*.") && len(rule.Mirrors) > 0) || (!isHost(rule.Source) && slices.ContainsFunc(rule.Mirrors, isHost))
		for _, scope := range scopes {
			if odd && (within(repositoryOf(scope), rule.Source) || within(rule.Source, scope)) {
				return fmt.Errorf("the operator looks %s up in the mirrors, for an image policy or a blocked release, and may fail on those of %s in %s; "+
					"use no wildcard there, and give each mirror a repository", scope, rule.Source, rule)
			}
		}
	}
	return nil
}

func validateScopes(field string, scopes []string) error {
	for _, scope := range scopes {
		domain, wild := strings.CutPrefix(scope, "*.")
		if scope == "" || strings.Contains(domain, "*") || (wild && strings.ContainsAny(domain, "/@:")) {
			return blameImage(field, "%q of image/cluster is not a registry, a repository or a wildcard such as *.example.com", scope)
		}
	}
	return nil
}

// lists are the blocked and allowed registries, once the release's own repository has been spared.
type lists struct {
	// blocked goes into registries.conf, and rejected and allowed into policy.json.
	blocked, rejected, allowed []string
	// dropped would have blocked the release.
	dropped []string
}

func (p *predictor) listsOf(in registryInputs) (l lists) {
	release := repositoryOf(p.ReleaseImage)
	for _, scope := range in.BlockedRegistries {
		coversRelease := release != "" && within(release, scope)
		if coversRelease && !p.releaseIsMirrored(in) {
			l.dropped = append(l.dropped, scope)
			continue
		}
		l.blocked = append(l.blocked, scope)
		if scope != release {
			l.rejected = append(l.rejected, scope)
		}
		if coversRelease {
			l.allowed = append(l.allowed, release)
		}
	}
	l.allowed = append(l.allowed, in.AllowedRegistries...)
	return l
}

// releaseIsMirrored reports whether the release can be pulled by its digest from a mirror that is not blocked.
func (p *predictor) releaseIsMirrored(in registryInputs) bool {
	byDigest := mco.Filter(in.rules, func(rule MirrorRule) bool { return !rule.byTag })
	conf, _ := editRegistries(nil, byDigest, in.InsecureRegistries, in.BlockedRegistries, false)
	return strings.Contains(p.ReleaseImage, "@") && slices.ContainsFunc(conf.mirrorsOf(repositoryOf(p.ReleaseImage)), func(mirror string) bool {
		return !withinAny(mirror, in.BlockedRegistries)
	})
}

// repositoryOf drops an image's tag and digest.
func repositoryOf(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); strings.Contains(image, "/") && colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// within reports whether a scope is another, lies below it, or is on a host that the other's wildcard covers.
func within(scope, outer string) bool {
	if domain, wild := strings.CutPrefix(outer, "*"); wild && strings.HasPrefix(domain, ".") && scope != outer {
		// As in the operator, a scope with a tag is under no wildcard.
		host, _, hasColon := strings.Cut(scope, ":")
		if !hasColon {
			host, _, _ = strings.Cut(scope, "/")
		}
		return strings.HasSuffix(host, domain) && !strings.Contains(host, "/")
	}
	return scope == outer || strings.HasPrefix(scope, outer+"/")
}

func withinAny(scope string, outers []string) bool {
	return slices.ContainsFunc(outers, func(outer string) bool { return within(scope, outer) })
}
