package drift

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// adoption is the decision of drift --adopt: which edits go to which pools, and which pauses are its own.
type adoption struct {
	snapshot *mco.Snapshot
	exams    []*exam
	options  AdoptOptions
	pool     *mco.Pool
	// labels are those of the new configs, and pools are all that select them, with pool first.
	labels map[string]string
	pools  []*mco.Pool
	// earlier is the record of an interrupted run, or the zero value.
	earlier, record state.Adoption
	// edits is empty if the interrupted run has had them rendered.
	edits []edit
}

func newAdoption(s *mco.Snapshot, exams []*exam, options AdoptOptions) (*adoption, error) {
	a := &adoption{snapshot: s, exams: exams, options: options, pool: s.PoolOf(exams[0].node)}
	if a.pool == nil || slices.ContainsFunc(exams, func(x *exam) bool { return s.PoolOf(x.node) != a.pool }) {
		return nil, errors.New("a MachineConfig is for a pool, and these nodes are not all in one; name pool/NAME")
	}
	a.labels = map[string]string{ondisk.RoleKey: a.pool.Name}
	if selector := a.pool.Spec.MachineConfigSelector; !mco.Selects(selector, a.labels) {
		if selector == nil || !mco.Selects(selector, selector.MatchLabels) {
			return nil, fmt.Errorf("the machineConfigSelector of pool/%s does not say which labels a new MachineConfig needs; write one yourself, and run %s",
				a.pool.Name, a.resetPool())
		}
		a.labels = selector.MatchLabels
	}
	others := mco.Filter(s.Pools, func(p *mco.Pool) bool { return p != a.pool && mco.Selects(p.Spec.MachineConfigSelector, a.labels) })
	a.pools = append([]*mco.Pool{a.pool}, others...)
	return a, nil
}

// decide takes the record of an interrupted run, if any, and the MachineConfigs that the pool selects.
func (a *adoption) decide(earlier *state.Adoption, sources []*mco.Config) error {
	if earlier != nil {
		a.earlier = *earlier
	}
	if a.earlier.Rendered != "" && a.earlier.Rendered == a.pool.Spec.Configuration.Name && slices.Equal(a.earlier.Paths, a.options.Paths) {
		a.record = a.earlier
	} else if err := a.findEdits(sources); err != nil {
		return err
	}
	a.record.PausedPool, a.record.PausedOthers = false, nil
	a.record.Targets = map[string]string{}
	for _, pool := range a.pools {
		a.record.Targets[pool.Name] = pool.Spec.Configuration.Name
		pause := hold.Pause{Owner: state.ByAdoption.Of(a.pool.Name), Found: hold.Found(!slices.Contains(a.earlier.Paused(a.pool.Name), pool.Name))}
		switch {
		case pool.Spec.Paused && !pause.Owns(pool):
			// Someone else has paused it, so it stays paused.
		case pool == a.pool:
			a.record.PausedPool = true
		default:
			a.record.PausedOthers = append(a.record.PausedOthers, pool.Name)
		}
	}
	return nil
}

// held lists the pools that the adoption pauses and unpauses.
func (a *adoption) held() []*mco.Pool {
	return mco.Filter(a.pools, func(p *mco.Pool) bool { return slices.Contains(a.record.Paused(a.pool.Name), p.Name) })
}

func (a *adoption) takeover(s *mco.Snapshot) preflight.Takeover {
	takeover := preflight.Takeover{Snapshot: s}
	for _, pool := range a.pools {
		takeover.Pools = append(takeover.Pools, pool.Name)
	}
	return takeover
}

// edited lists the exams of the nodes that are reset.
func (a *adoption) edited() []*exam {
	return mco.Filter(a.exams, func(x *exam) bool { return slices.Contains(a.record.Nodes, x.Name) })
}

// inResetOrder has a broken node first, since it uses up the maxUnavailable that a healthy one needs.
func (a *adoption) inResetOrder() []mco.Node {
	return mco.WorstFirst(a.snapshot.NodesWhere(func(n mco.Node) bool { return slices.Contains(a.record.Nodes, n.Name) }))
}

// unedited lists the nodes that the operator updates once the pools have rendered the edits and are unpaused.
func (a *adoption) unedited(pools ...*mco.Pool) []mco.Node {
	return a.snapshot.NodesWhere(func(n mco.Node) bool {
		return slices.Contains(pools, a.snapshot.PoolOf(n)) && !slices.Contains(a.record.Nodes, n.Name)
	})
}

// moves lists what the adoption takes to nodes: by its resets, and by ending the pause of an earlier run.
func (a *adoption) moves() (moves []move) {
	for _, x := range a.edited() {
		moves = append(moves, move{x.Name + " would also get", x.Config, a.pool.Spec.Configuration.Name})
	}
	for _, pool := range a.held() {
		if pool.Spec.Paused {
			before := cmp.Or(a.earlier.Targets[pool.Name], pool.Status.Configuration.Name)
			moves = append(moves, move{"unpausing pool/" + pool.Name + " would also release", before, pool.Spec.Configuration.Name})
		}
	}
	return moves
}

// otherEdits lists the paths that the node's reset overwrites, since they are not adopted.
func (x *exam) otherEdits(adopted paths) []string {
	if x.reading == nil {
		return nil
	}
	return slices.DeleteFunc(ondisk.Repair(x.entries, x.reading.Disk).Paths(), adopted.covers)
}

func (a *adoption) overwrites() (overwrites []preflight.Overwrite) {
	for _, x := range a.edited() {
		if others := x.otherEdits(a.options.Paths); len(others) > 0 {
			overwrites = append(overwrites, preflight.Overwrite{Node: x.Name, Credentials: ondisk.EditedCredentials(others, x.reading.Disk, x.entries)})
		}
	}
	return overwrites
}

func (a *adoption) resetPool() advice.Command {
	return a.snapshot.Advice.MCO("reset pool/{name}", a.pool.Name)
}

// describe puts what the adoption does into the plan.
func (a *adoption) describe(p *plan.Plan) {
	if len(a.edits) == 0 {
		p.Notef("This carries on from an interrupted adoption, whose result is %s.", a.record.Rendered)
	}
	for _, e := range a.edits {
		p.Notef("machineconfig/%s will hold %s as it is on %s:\n%s", e.config.Name, e.Path, mco.ListNames(e.nodes), e.describe(a.options.ShowSecrets))
		p.Warnings = append(p.Warnings, e.warnings...)
	}
	var warnings mco.Alike
	for _, x := range a.edited() {
		for _, file := range x.keyFiles {
			if len(x.keyring.Keys) > 0 {
				warnings.Add(x.Name, "The reset also puts the config's SSH keys back, for "+file.Path+": "+file.String()+".")
			}
		}
		if others := x.otherEdits(a.options.Paths); len(others) > 0 {
			warnings.Add(x.Name, "The reset also saves and overwrites "+mco.ListNames(others)+"; repeat --adopt to keep more.")
		}
	}
	p.Warnings = append(p.Warnings, warnings.Lines()...)
	effect := plan.DrainAndReboot
	if a.snapshot.SingleNode() && a.pool.Name == mco.MasterPool {
		effect = plan.RebootOnly
	}
	p.Disrupt(effect, mco.NodeNames(a.inResetOrder())...)
	for _, pool := range a.pools {
		if !slices.Contains(a.held(), pool) {
			p.Notef("pool/%s was paused already and stays paused. Its other nodes get the edit once you unpause it.", pool.Name)
		} else if rest := mco.NodeNames(a.unedited(pool)); len(rest) > 0 {
			p.Warnf("Once pool/%s is unpaused, the operator brings the edit to %s in turn.", pool.Name, mco.ListNames(rest))
			p.Disrupt(plan.MayReboot, rest...)
		}
	}
}
