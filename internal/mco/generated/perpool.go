package generated

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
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
	// refused are those that the operator has nothing to do with.
	refused []remark
}

type remark struct{ id, field, message string }

func (c controller) configName(pool, suffix string) string {
	return strings.TrimSuffix("99-"+pool+"-generated-"+c.word+"-"+suffix, "-")
}

// syncAll returns the objects that there are afterwards.
func (p *predictor) syncAll(c controller, edits []mco.Edit) []*member {
	members := p.members(c)
	p.block(p.WasBlocked, members, p.Pools)
	doubt := sync.OnceValue(func() string { return p.calibrate(c, p.members(c)) })
	var edited []*member
	for _, edit := range edits {
		p.warnOfOwner(edit)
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
		m.unordered = cmp.Or(m.unordered, p.race(m, unnamed))
		p.sync(c, m, arrived, mco.Filter(p.next, m.selects), cmp.Or(m.unreadGuess(), doubt()))
	}
	for _, m := range members {
		if m.Wanted == nil {
			p.doubtRelabelled(m)
		} else if gained := p.gainedPools(m); !m.edited && len(gained) > 0 {
			p.sync(c, m, members, gained, "the operator applies "+m.String()+" to a further pool only when it next looks at that object")
		}
	}
	p.block(p.Blocked, members, p.next)
	return members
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
			m.unordered = m.String() + " gets one name suffix for all its pools, from whichever the operator takes first"
			p.warnings.Addf("suffix-clash", "%s: its pools have different numbers of %ss, so it may overwrite the config of another; make one object for "+
				"each pool",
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
		for _, r := range slices.Concat(made.remarks, made.refused) {
			p.warnings.Addf(r.id, "%s: %s", m.Place(r.field), r.message)
		}
		name := c.configName(pool.Name, *m.suffix)
		if i := slices.IndexFunc(members, func(other *member) bool { return other != m && slices.Contains(other.configs, name) }); i >= 0 {
			m.unordered = fmt.Sprintf("%s and %s would both write machineconfig/%s", m, members[i], name)
			p.warnings.Addf("suffix-clash", "%s: it would overwrite machineconfig/%s, and so discard the settings of %s; make a new object without "+
				"the annotation %s for pool/%s", m.Place(""), name, members[i], SuffixKey, pool.Name)
		}
		if m.unordered != "" || !p.staysAsItIs(m, name, made) {
			p.Written[name] = Config{p.newConfig(name, pool.Name, made.files), m.Place(""), cmp.Or(m.unordered, guess, made.guess), m.unordered != ""}
			m.configs = append(m.configs, name)
		}
	}
	return nil
}

// staysAsItIs is also true of an edit that the API server prunes away. Any other has the config made afresh, from a base that may have changed.
func (p *predictor) staysAsItIs(m *member, name string, made output) bool {
	present := p.Configs[name]
	// A setting that we do not know may be one that a newer release does.
	if present == nil || slices.Contains(p.Removed, name) || (len(made.remarks) > 0 && p.newerRelease() != "") {
		return false
	}
	return sameFiles(filesOf(present), made.files) || (m.edited && !m.Alters())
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

func (p *predictor) block(blocked map[string]string, members []*member, pools []*mco.Pool) {
	for _, m := range members {
		for _, pool := range pools {
			if m.failure != "" && !p.before("4.14") && blocked[pool.Name] == "" && holdsUp(m.Wanted, pool) {
				blocked[pool.Name] = m.String() + " " + m.failure
			}
		}
	}
}
