package generated

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// warnOfTraps finds the settings that the operator accepts, and that do not end up as their author expects.
func (p *predictor) warnOfTraps(kubelets, runtimes []*member) {
	if len(p.Written) == 0 && len(p.next) <= len(p.Pools) {
		return
	}
	configs := slices.Collect(maps.Values(p.ApplyTo(p.Configs)))
	for _, pool := range p.next {
		writers := mco.Filter(mco.SourcesOf(pool, configs), func(c *mco.Config) bool { return fileIn(c, lint.KubeletPath) != nil })
		if len(writers) == 0 {
			continue
		}
		writers = mco.InMergeOrder(writers, mco.RenderRulesOf(p.Release))
		winner := writers[len(writers)-1]
		inForce := readSettings(fileIn(winner, lint.KubeletPath))
		for _, loser := range writers[:len(writers)-1] {
			if owner := ownerOf(loser, kubelets); owner != nil {
				p.warnOfLostSettings(pool, owner, loser, winner, inForce, ownerOf(winner, kubelets))
			}
		}
		p.warnOfInheritance(pool, winner, ownerOf(winner, kubelets))
		for _, m := range mco.Filter(runtimes, func(m *member) bool { return m.edited && m.failure == "" && m.selects(pool) }) {
			limit, _ := inForce["podPidsLimit"].(int64)
			if wanted := runtimeSettings(m.Wanted).PidsLimit; wanted != nil && limit > 0 && (*wanted > limit || *wanted == 0) {
				p.warnings.Addf("pids-capped", "%s: the kubelet's podPidsLimit of %d still caps each pod in pool/%s; raise podPidsLimit in a KubeletConfig "+
					"instead",
					m.Place(runtimeField+".pidsLimit"), limit, pool.Name)
			}
		}
	}
}

// warnOfInheritance is for a custom pool that has the workers' KubeletConfig only because the operator has not yet given it a kubelet.conf of its own.
func (p *predictor) warnOfInheritance(pool *mco.Pool, winner *mco.Config, owner *member) {
	_, isWritten := p.Written[winner.Name]
	isNew := !slices.ContainsFunc(p.Pools, func(was *mco.Pool) bool { return was.Name == pool.Name })
	if owner != nil && winner.Labels[ondisk.RoleKey] != pool.Name && (isWritten || isNew) && !p.before("4.15") {
		p.warnings.Addf("inherits-for-now", "pool/%s has the settings of %s only until the operator's controller restarts, and then reboots without them; "+
			"give the pool a KubeletConfig of its own", pool.Name, owner)
	}
}

// warnOfOwner is for an object that another controller keeps, as the Node Tuning Operator does for a PerformanceProfile.
func (p *predictor) warnOfOwner(edit mco.Edit) {
	if edit.Live == nil {
		return
	} else if owner := metav1.GetControllerOf(edit.Live); owner != nil {
		p.warnings.Addf("generated-config", "%s is made from %s, whose controller may put it back and update the nodes again; change that instead",
			edit.Place(""), mco.Mention(owner.Kind, owner.Name))
	}
}

// settingsOf names the object in which an admin has to put settings for a member.
func settingsOf(m *member) string {
	if m.Live != nil && metav1.GetControllerOf(m.Live) != nil {
		owner := metav1.GetControllerOf(m.Live)
		return mco.Mention(owner.Kind, owner.Name)
	}
	return m.String()
}

// ownerOf finds the KubeletConfig that a config is made from, or returns nil.
func ownerOf(config *mco.Config, kubelets []*member) *member {
	for _, m := range slices.Backward(kubelets) {
		if slices.Contains(m.configs, config.Name) {
			return m
		}
	}
	return nil
}

func (p *predictor) warnOfLostSettings(pool *mco.Pool, owner *member, loser, winner *mco.Config, inForce settings, rival *member) {
	_, loserIsNew := p.Written[loser.Name]
	won, winnerIsNew := p.Written[winner.Name]
	base, err := p.kubeletBase(loser.Labels[ondisk.RoleKey])
	if err != nil || (!loserIsNew && !winnerIsNew) || owner == rival {
		return
	}
	var lost []string
	own := readSettings(fileIn(loser, lint.KubeletPath))
	for _, key := range slices.Sorted(maps.Keys(own)) {
		// A rival that gives the setting a value of its own means to.
		overridden := !loserIsNew && !reflect.DeepEqual(inForce[key], base.settings[key])
		if !reflect.DeepEqual(own[key], base.settings[key]) && !reflect.DeepEqual(own[key], inForce[key]) && !overridden {
			lost = append(lost, key)
		}
	}
	switch names := mco.ListNames(lost); {
	case len(lost) == 0:
	case rival != nil && winnerIsNew:
		p.warnings.Addf("discards-settings", "%s: in pool/%s it discards %s of %s, since the last KubeletConfig wins the whole kubelet.conf; put all the "+
			"settings in %s",
			won.From, pool.Name, names, owner, settingsOf(owner))
	case rival != nil:
		p.warnings.Addf("shadowed", "%s: %s will not reach pool/%s, since %s comes later and wins the whole kubelet.conf; put the settings in %s",
			owner.Place(""), names, pool.Name, rival, settingsOf(rival))
	case winner.Generated():
		p.warnings.Addf("shadowed", "%s: %s will not reach pool/%s, whose own machineconfig/%s wins the whole kubelet.conf; select that pool too, if you "+
			"mean it",
			owner.Place(""), names, pool.Name, winner.Name)
	default:
		p.warnings.Addf("shadowed", "%s: %s will not reach pool/%s, since machineconfig/%s is merged later and has its own kubelet.conf",
			owner.Place(""), names, pool.Name, winner.Name)
	}
}

// warnOfLeftBehind covers the pools that an object no longer selects, and those that do not take their own generated configs.
func (p *predictor) warnOfLeftBehind(c controller, m *member, pools []*mco.Pool) {
	for _, role := range m.roles {
		if !slices.ContainsFunc(pools, func(pool *mco.Pool) bool { return pool.Name == role }) {
			p.warnings.Addf("left-behind", "%s: it no longer selects pool/%s, which keeps the old settings until the %s is deleted",
				m.Place(selectorField), role, c.kind)
		}
	}
	for _, pool := range mco.Filter(pools, func(pool *mco.Pool) bool { return !SelectsRole(pool, pool.Name) }) {
		p.warnings.Addf("no-pool", "%s: its config gets the role %s, which pool/%[2]s does not select, so it would do nothing; add that role to the pool's "+
			"selector",
			m.Place(selectorField), pool.Name)
	}
}

func (p *predictor) warnOfImageLists(image mco.Edit, in registryInputs) {
	if image.ChangesTrustedCA() {
		p.warnings.Addf("outside-render", "%s: every node gets these certificates at once, even in a paused pool, with no drain or reboot",
			image.Place("spec.additionalTrustedCA"))
	}
	for _, scope := range p.listsOf(in).dropped {
		p.warnings.Addf("release-blocked", "%s: %s holds the release, and no mirror serves that, so the operator drops this entry without a word",
			image.Place(sourcesField+".blockedRegistries"), scope)
	}
	var missing []string
	for _, needed := range []string{repositoryOf(p.ReleaseImage), repositoryOf(p.OSImage)} {
		if needed != "" && len(in.AllowedRegistries) > 0 && !withinAny(needed, in.AllowedRegistries) && !slices.Contains(missing, needed) {
			missing = append(missing, needed)
		}
	}
	if len(missing) > 0 {
		p.warnings.Addf("release-not-allowed", "%s: it leaves out %s, so nodes could no longer pull the release's own images, even from a mirror; add that",
			image.Place(sourcesField+".allowedRegistries"), strings.Join(missing, " and "))
	}
}
