package mco

import "slices"

// Step is what a change does that can let a waiting update go on.
type Step struct {
	// Updates are the nodes whose update the step starts itself.
	Updates []Node
	// Frees are the nodes that will no longer hold up their pool.
	Frees []Node
	// Restores names the missing configs that come back, which frees every node that needs one.
	Restores []string
	// Pauses and Unpauses name pools.
	Pauses, Unpauses []string
}

// Released lists the updates that follow from a step. No node is both in AtOnce and in InTurn.
func (s *Snapshot) Released(step Step) Updates {
	var freed []Node
	for _, node := range slices.Concat(step.Frees, s.Dependents(step.Restores...)) {
		if pool := s.PoolOf(node); pool != nil && !slices.Contains(step.Pauses, pool.Name) {
			freed = append(freed, node)
		}
	}
	waiting := s.HeldUpBy(freed...)
	// No node names a target until its image is built.
	for _, pool := range s.BuildsHeldUpBy(step.Restores...) {
		if !pool.Spec.Paused && !slices.Contains(step.Pauses, pool.Name) {
			waiting = append(waiting, s.Behind(pool)...)
		}
	}
	for _, name := range step.Unpauses {
		if pool := s.Pool(name); pool != nil {
			waiting = append(waiting, s.Behind(pool)...)
		}
	}
	updates, listed := Updates{AtOnce: step.Updates}, map[string]bool{}
	for _, node := range step.Updates {
		listed[node.Name] = true
	}
	for _, node := range waiting {
		if !listed[node.Name] {
			listed[node.Name] = true
			updates.InTurn = append(updates.InTurn, node)
		}
	}
	return updates
}

// CanStart leaves out the nodes whose own config stays missing, since their daemons start no update.
func (s *Snapshot) CanStart(updates Updates, restored ...string) Updates {
	keep := func(nodes []Node) (kept []Node) {
		for _, node := range nodes {
			if s.HasConfig(node.Current()) || slices.Contains(restored, node.Current()) {
				kept = append(kept, node)
			}
		}
		return kept
	}
	return Updates{AtOnce: keep(updates.AtOnce), InTurn: keep(updates.InTurn)}
}

// ByTarget groups the nodes by the config that each goes to: its desiredConfig at once, or its pool's target in turn.
func (s *Snapshot) ByTarget(updates Updates) map[string][]Node {
	byTarget := map[string][]Node{}
	for _, node := range updates.AtOnce {
		byTarget[node.Desired()] = append(byTarget[node.Desired()], node)
	}
	for _, node := range updates.InTurn {
		target := s.PoolOf(node).Spec.Configuration.Name
		byTarget[target] = append(byTarget[target], node)
	}
	return byTarget
}
