package configstatus

import (
	"cmp"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
)

// verdict is about all the nodes of a pool that are on one rendered config.
type verdict struct {
	state  State
	detail string
}

func (f facts) report() *Result {
	result := &Result{Name: f.config.Name, Pools: []Pool{}, Nodes: []Node{}, Warnings: []string{}}
	members := f.MembersByPool()
	for _, pool := range f.Pools {
		entry := Pool{Name: pool.Name, Paused: pool.Spec.Paused, Overridden: []Override{}}
		var judge func(config string) verdict
		switch {
		case mco.Selects(pool.Spec.MachineConfigSelector, f.config.Labels):
			judge = f.judgeOfSource(pool, &entry, result)
		case pool.Spec.Configuration.Name == f.config.Name || slices.ContainsFunc(members[pool], func(n mco.Node) bool { return n.Names(f.config.Name) }):
			judge = f.judgeOfRendered(pool)
		default:
			if mco.Lists(pool.Status.Configuration.Source, f.config.Name) {
				result.Warnings = append(result.Warnings, "pool/"+pool.Name+" no longer selects it, and its nodes may still have it")
			}
			continue
		}
		result.Pools = append(result.Pools, entry)
		verdicts := map[string]verdict{}
		for _, node := range members[pool] {
			if _, known := verdicts[node.Current()]; !known {
				verdicts[node.Current()] = judge(node.Current())
			}
			if v := f.onNode(pool, node, verdicts[node.Current()]); v.state != "" {
				result.Nodes = append(result.Nodes, Node{node.Name, pool.Name, mco.NameOrDamaged(node.Current()), v.state, v.detail})
			}
		}
	}
	if strays := mco.Filter(members[nil], func(n mco.Node) bool { return !n.Windows() }); len(strays) > 0 {
		result.Warnings = append(result.Warnings, "these nodes are in no pool, and were not judged: "+mco.ListNames(mco.NodeNames(strays)))
	}
	return result
}

// judgeOfRendered gives no state to a node that neither has the config nor goes to it.
func (f facts) judgeOfRendered(pool *mco.Pool) func(string) verdict {
	return func(current string) verdict {
		if current == f.config.Name {
			return verdict{state: Running}
		} else if pool.Spec.Configuration.Name == f.config.Name {
			return verdict{Waiting, "it is on another config"}
		}
		return verdict{}
	}
}

func (f facts) judgeOfSource(pool *mco.Pool, entry *Pool, result *Result) func(string) verdict {
	unknown := func(why string) func(string) verdict { return func(string) verdict { return verdict{Unknown, why} } }
	release := cmp.Or(f.ReleaseOf(pool.Spec.Configuration.Name), f.Release())
	reach, err := diff.ReachOf(f.config, mco.SourcesOf(pool, f.configs), mco.RenderRulesOf(release))
	if err != nil {
		return unknown("the pool does not render: " + err.Error())
	}
	entry.Overridden = reach.Overridden
	if warning := "only a first boot applies " + mco.ListNames(reach.FirstBoot) + ", so that was not judged"; len(reach.FirstBoot) > 0 &&
		!slices.Contains(result.Warnings, warning) {
		result.Warnings = append(result.Warnings, warning)
	}
	return func(current string) verdict {
		v := f.judge(reach, current)
		if v.state == Waiting && f.judge(reach, pool.Spec.Configuration.Name).state == Waiting {
			v.detail += "; the operator has not rendered it yet"
		}
		return v
	}
}

func (f facts) judge(reach *diff.Reach, name string) verdict {
	rendered := f.named(name)
	switch {
	case name == "":
		return verdict{Unknown, "it has not reported a config"}
	case rendered == nil:
		return verdict{Unknown, "its rendered config is missing"}
	case rendered.Stripped():
		return verdict{Unknown, "its rendered config has been stripped of its files and units"}
	}
	held, err := reach.In(rendered)
	// Only a config that was edited, or made again, can have had another version in there.
	hadOthers := f.config.Generation != 1 || rendered.CreationTimestamp.Before(&f.config.CreationTimestamp)
	switch {
	case err != nil:
		return verdict{Unknown, err.Error()}
	case len(held.Lacks) > 0:
		return verdict{Waiting, "it lacks this version of " + mco.ListNames(held.Lacks)}
	case len(held.Leftovers) > 0 && hadOthers:
		return verdict{Waiting, "in " + mco.ListNames(held.Leftovers) + " it has what no source sets any more, perhaps from an earlier version of this one"}
	case len(held.Lost) > 0:
		return verdict{Overridden, "it does not get " + mco.ListNames(held.Lost)}
	}
	return verdict{state: Running}
}

// onNode adds what the node's own state means for a verdict on its config.
func (f facts) onNode(pool *mco.Pool, node mco.Node, v verdict) verdict {
	spec := f.config.Spec
	setsOS := len(spec.KernelArguments)+len(spec.Extensions) > 0 || spec.OSImageURL != "" || (spec.KernelType != "" && spec.KernelType != "default")
	switch {
	case v.state == "" || v.state == Unknown:
	case v.state == Waiting && node.Degraded():
		v.detail += "; it is Degraded"
	case v.state == Waiting && node.Has() != node.Wants():
		v.detail += "; it is updating"
	case v.state == Waiting && f.ImageOf(pool).Wait() != "":
		v.detail += "; its pool has no image, since " + f.ImageOf(pool).Wait()
	case v.state == Waiting && pool.Spec.Paused:
		v.detail += "; its pool is paused"
	case v.state == Waiting:
	case node.Degraded():
		return verdict{Unknown, "its config has it, but the node is Degraded, so its disk may differ"}
	case node.Current() != node.Desired() || node.ChangesImage():
		return verdict{Unknown, "its config has it, but the node is on its way to another"}
	case !node.Ready():
		return verdict{Unknown, "its config has it, but the node is NotReady"}
	case node.Layered() && f.overridesOS() && mco.MayBeBefore(f.ReleaseOf(node.Current()), "4.22"):
		return verdict{Unknown, "it boots a layered image, which before 4.22 is built from the release's OS whatever osImageURL says"}
	case node.RHEL() && setsOS && mco.RenderedFor(f.config.Name) == "":
		return verdict{Unknown, "it runs RHEL, which takes no kernel arguments, kernel, extensions or OS image"}
	}
	return v
}

func (f facts) overridesOS() bool {
	return f.config.Spec.OSImageURL != "" && !f.config.Generated() && mco.RenderedFor(f.config.Name) == ""
}
