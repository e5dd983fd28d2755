package generated

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// SuffixKey is on a KubeletConfig or ContainerRuntimeConfig, and holds the ending of its configs' names.
const SuffixKey = "machineconfiguration.openshift.io/mc-name-suffix"

const (
	maxSuffix     = 9
	selectorField = "spec.machineConfigPoolSelector"
)

// controller writes one config for each object of its kind and each pool that this selects.
type controller struct {
	kind, word string
	// generate fails with a problem for an object that is rejected, and with any other error for one that cannot be predicted.
	generate func(p *predictor, object *mco.Object, pool *mco.Pool) (output, error)
}

type output struct {
	files []file
	guess string
	// remarks are about the object's fields.
	remarks []remark
}

type remark struct{ id, field, message string }

func (c controller) configName(pool, suffix string) string {
	return strings.TrimSuffix("99-"+pool+"-generated-"+c.word+"-"+suffix, "-")
}

// member is an object of a controller's kind. Its Wanted is nil if it is known only as the owner of configs.
type member struct {
	mco.Edit
	edited bool
	suffix *string
	// configs are those that it owns, and roles those of the ones that exist.
	configs, roles []string
	// failure says why the controller has not accepted it.
	failure string
}

func selectorOf(object *mco.Object) *metav1.LabelSelector {
	return mco.SpecOf[struct {
		Selector *metav1.LabelSelector `json:"machineConfigPoolSelector"`
	}](object).Selector
}

func (m *member) selects(pool *mco.Pool) bool {
	if m.Wanted == nil {
		return slices.Contains(m.roles, pool.Name)
	}
	return mco.Selects(selectorOf(m.Wanted), pool.Labels)
}

// holdsUp is the render controller's own reading of a selector, in which an empty or broken one matches every pool.
func holdsUp(object *mco.Object, pool *mco.Pool) bool {
	selector, err := metav1.LabelSelectorAsSelector(selectorOf(object))
	return err != nil || selector.Matches(labels.Set(pool.Labels))
}

// members lists the present objects. The configs' owners stand in for those that were not read.
func (p *predictor) members(c controller) (members []*member) {
	byName := map[string]*member{}
	add := func(m *member) { members, byName[m.Name] = append(members, m), m }
	for _, object := range mco.Filter(p.Objects, func(o *mco.Object) bool { return o.Kind == c.kind }) {
		m := &member{Edit: mco.Edit{Kind: c.kind, Name: object.Name, Live: object, Wanted: object}, failure: Unaccepted(object)}
		m.configs = slices.Clone(object.Finalizers)
		if suffix, found := object.Annotations[SuffixKey]; found {
			m.suffix = &suffix
		}
		add(m)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Configs)) {
		config := p.Configs[name]
		for _, owner := range mco.Filter(config.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == c.kind }) {
			role := config.Labels[ondisk.RoleKey]
			if byName[owner.Name] == nil {
				suffix := strings.TrimPrefix(strings.TrimPrefix(name, c.configName(role, "")), "-")
				add(&member{Edit: mco.Edit{Kind: c.kind, Name: owner.Name}, suffix: &suffix})
			}
			m := byName[owner.Name]
			m.configs, m.roles = append(m.configs, name), append(m.roles, role)
		}
	}
	return members
}

// syncAll returns the objects that there are afterwards.
func (p *predictor) syncAll(c controller, edits []mco.Edit) []*member {
	members := p.members(c)
	p.block(p.WasBlocked, members, p.Pools)
	doubt := sync.OnceValue(func() string { return p.calibrate(c, p.members(c)) })
	var edited []*member
	for _, edit := range edits {
		i := slices.IndexFunc(members, func(m *member) bool { return m.Name == edit.Name })
		switch {
		case edit.Wanted == nil && i < 0:
			continue
		case edit.Wanted == nil:
			p.Removed = append(p.Removed, members[i].configs...)
			members = slices.Delete(members, i, i+1)
			continue
		case i < 0:
			i, members = len(members), append(members, &member{})
		}
		m := members[i]
		m.Edit, m.edited = edit, true
		if suffix, found := edit.Wanted.Annotations[SuffixKey]; found {
			m.suffix = &suffix
		}
		edited = append(edited, m)
	}
	// The objects of a change arrive one after another, so the first does not count the later ones.
	arrived := mco.Filter(members, func(m *member) bool { return !m.edited || m.Live != nil || len(m.configs) > 0 })
	unnamed := mco.Filter(edited, func(m *member) bool { return m.suffix == nil })
	for _, m := range edited {
		if !slices.Contains(arrived, m) {
			arrived = append(arrived, m)
		}
		p.sync(c, m, arrived, mco.Filter(p.next, m.selects), cmp.Or(p.race(m, unnamed), m.unreadGuess(), doubt()))
	}
	for _, m := range members {
		if gained := p.gainedPools(m); !m.edited && m.Wanted != nil && len(gained) > 0 {
			p.sync(c, m, members, gained, "the operator applies "+m.String()+" to a further pool only when it next looks at that object")
		}
	}
	p.block(p.Blocked, members, p.next)
	return members
}

func (m *member) unreadGuess() string {
	if m.Live == nil && len(m.configs) > 0 {
		return m.String() + " exists and was not read, so your file is taken in its place"
	}
	return ""
}

// race is a Guess for a new object that shares a pool with another new one.
func (p *predictor) race(m *member, unnamed []*member) string {
	for _, other := range unnamed {
		both := func(pool *mco.Pool) bool { return m.selects(pool) && other.selects(pool) }
		if other != m && slices.Contains(unnamed, m) && slices.ContainsFunc(p.next, both) {
			return fmt.Sprintf("%s and %s arrive together, and the operator may number them in either order", m, other)
		}
	}
	return ""
}

// gainedPools lists those that an object selects only after the change.
func (p *predictor) gainedPools(m *member) []*mco.Pool {
	return mco.Filter(p.next, func(pool *mco.Pool) bool {
		return m.selects(pool) && !slices.ContainsFunc(p.Pools, func(was *mco.Pool) bool { return was.Name == pool.Name && m.selects(was) })
	})
}

// calibrate makes the present configs again, and gives a Guess unless they come out the same.
func (p *predictor) calibrate(c controller, members []*member) string {
	guess := p.newerRelease()
	for _, m := range members {
		if m.Live == nil || m.failure != "" || m.suffix == nil {
			continue
		}
		for _, pool := range mco.Filter(p.Pools, m.selects) {
			present := p.Configs[c.configName(pool.Name, *m.suffix)]
			if present == nil {
				continue
			} else if again, err := c.generate(p, m.Live, pool); err != nil || !sameFiles(again.files, filesOf(present)) {
				return fmt.Sprintf("making machineconfig/%s again from %s gives other bytes than the operator's", present.Name, m)
			}
			guess = ""
		}
	}
	return guess
}

// sync is one look of the controller at an object.
func (p *predictor) sync(c controller, m *member, members []*member, pools []*mco.Pool, guess string) {
	m.failure = ""
	err := p.syncPools(c, m, members, pools, guess)
	if rejection, rejected := errors.AsType[problem](err); rejected {
		m.failure = "is rejected: " + rejection.message
		if m.edited {
			p.reject(m.Edit, rejection, "")
		}
	} else if m.edited {
		p.warnOfLeftBehind(c, m, pools)
	}
}

func (p *predictor) syncPools(c controller, m *member, members []*member, pools []*mco.Pool, guess string) error {
	if len(pools) == 0 {
		return p.noPool(m)
	}
	if m.suffix == nil {
		var choices []string
		for _, pool := range pools {
			suffix, err := nextSuffix(c, mco.Filter(members, func(other *member) bool { return other.selects(pool) }))
			if err != nil {
				return err
			}
			choices = append(choices, suffix)
		}
		m.suffix = &choices[0]
		if len(slices.Compact(slices.Clone(choices))) > 1 {
			guess = m.String() + " gets one name suffix for all its pools, from whichever the operator takes first"
			p.warnings.Addf("suffix-clash", "%s: its pools have different numbers of %ss, so it may overwrite the config of another; make one object for each pool",
				m.Place(selectorField), c.kind)
		}
	}
	for _, pool := range pools {
		made, err := c.generate(p, m.Wanted, pool)
		if _, rejected := errors.AsType[problem](err); rejected {
			return err
		} else if err != nil {
			p.Unknown[pool.Name] = fmt.Sprintf("%s cannot be previewed: %v", m, err)
			continue
		}
		for _, r := range made.remarks {
			p.warnings.Addf(r.id, "%s: %s", m.Place(r.field), r.message)
		}
		name := c.configName(pool.Name, *m.suffix)
		if !p.staysAsItIs(c, m, pool, name, made) {
			p.Written[name] = Config{p.newConfig(name, pool.Name, made.files), m.Place(""), cmp.Or(guess, made.guess)}
			m.configs = append(m.configs, name)
		}
	}
	return nil
}

// staysAsItIs compares our own renderings, so that an edit without effect has none even where they differ from the operator's.
func (p *predictor) staysAsItIs(c controller, m *member, pool *mco.Pool, name string, made output) bool {
	present := p.Configs[name]
	// A setting that we do not know may be one that a newer release does.
	if present == nil || slices.Contains(p.Removed, name) || (len(made.remarks) > 0 && p.newerRelease() != "") {
		return false
	} else if sameFiles(filesOf(present), made.files) {
		return true
	} else if m.Live == nil || Unaccepted(m.Live) != "" || !mco.Selects(selectorOf(m.Live), pool.Labels) {
		return false
	}
	was, err := c.generate(p, m.Live, pool)
	return err == nil && sameFiles(was.files, made.files)
}

func (p *predictor) noPool(m *member) error {
	selector, err := metav1.LabelSelectorAsSelector(selectorOf(m.Wanted))
	example := "select one by its label, such as " + PoolLabel(mco.WorkerPool)
	switch {
	case err != nil:
		return rejectf(selectorField, "it is not a valid selector: %v", err)
	case selectorOf(m.Wanted) == nil || selector.Empty():
		return rejectf(selectorField, "it is empty, so it selects no pool; %s", example)
	}
	return rejectf(selectorField, "it selects no pool, since none has the labels %s; label the pool, or %s", selector, example)
}

// PoolLabel is the label by which an object usually selects its pool.
func PoolLabel(pool string) string { return "pools.operator.machineconfiguration.openshift.io/" + pool }

// nextSuffix takes all the objects of a pool, the new one among them. Rejected ones count, and gaps are never filled.
func nextSuffix(c controller, members []*member) (string, error) {
	if len(members) == 1 {
		return "", nil
	}
	highest := 0
	for _, m := range members {
		if m.suffix != nil {
			number, _ := strconv.Atoi(*m.suffix)
			highest = max(highest, number)
		}
	}
	if highest >= maxSuffix {
		return "", rejectf("", "its pool has used all ten names for a %s; edit one that exists, or delete the newest first", c.kind)
	}
	return strconv.Itoa(highest + 1), nil
}

func (p *predictor) block(blocked map[string]string, members []*member, pools []*mco.Pool) {
	for _, m := range members {
		for _, pool := range pools {
			if m.failure != "" && !p.before("4.14") && blocked[pool.Name] == "" && holdsUp(m.Wanted, pool) {
				blocked[pool.Name] = m.String() + " " + m.failure
			}
		}
	}
}
