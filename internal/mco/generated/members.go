package generated

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// member is an object of a controller's kind. Its Wanted is nil if it is known only as the owner of configs.
type member struct {
	mco.Edit
	edited bool
	suffix *string
	// configs are those that it owns, and roles those of the ones that exist.
	configs, roles []string
	// failure says why the controller has not accepted it, and unordered why its suffix is a guess.
	failure, unordered string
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
	return SelectsPool(m.Wanted, pool)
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
		m := &member{Edit: mco.Edit{Kind: c.kind, Name: object.Name, Live: object, Wanted: object}, failure: HoldsRender(object, p.Release)}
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
				add(&member{Edit: mco.Edit{Kind: c.kind, Name: owner.Name}})
			}
			m := byName[owner.Name]
			if m.suffix == nil {
				m.suffix = new(strings.TrimPrefix(strings.TrimPrefix(name, c.configName(role, "")), "-"))
				if m.Live != nil {
					m.unordered = m.String() + " has lost the annotation " + SuffixKey + ", so the operator may give its configs another name"
				}
			}
			m.configs, m.roles = append(m.configs, name), append(m.roles, role)
		}
	}
	return members
}

func (m *member) unreadGuess() string {
	if m.Live == nil && len(m.configs) > 0 {
		return m.String() + " exists and was not read, so your file is taken in its place"
	}
	return ""
}

// doubtRelabelled is for an object whose selector is not known. It may select a pool that gains a label of one which it selects now.
func (p *predictor) doubtRelabelled(m *member) {
	was := map[string]map[string]string{}
	for _, pool := range p.Pools {
		was[pool.Name] = pool.Labels
	}
	for _, pool := range mco.Filter(p.next, func(pool *mco.Pool) bool { return !m.selects(pool) }) {
		for key, value := range pool.Labels {
			old, had := was[pool.Name][key]
			if (!had || old != value) && key != machineapi.PoolKey &&
				slices.ContainsFunc(m.roles, func(role string) bool { return labels.Set(was[role]).Has(key) }) {
				p.Unknown[pool.Name] = fmt.Sprintf("%s was not read, and may select pool/%s by its new labels", m, pool.Name)
			}
		}
	}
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
