package mco

import (
	"errors"
	"fmt"
	"slices"
)

// Updates are the drains and reboots that a step sets off, itself or by releasing what was stuck.
type Updates struct {
	// AtOnce start together, whatever their pool says.
	AtOnce []Node
	// InTurn are then started by the operator, in an order of its own.
	InTurn []Node
}

// Nodes lists each of them once.
func (u Updates) Nodes() []Node { return slices.Concat(u.AtOnce, u.later()) }

func (u Updates) later() []Node {
	return Filter(u.InTurn, func(n Node) bool { return !contains(u.AtOnce, n) })
}

// Behind lists the nodes that the operator has yet to send to the pool's target. It does so
// once the pool is not paused and has room. An arbiter that waits for the masters follows them.
func (s *Snapshot) Behind(pool *Pool) []Node {
	behind := s.behindIn(pool)
	if arbiter := s.Pool(ArbiterPool); pool.Name == MasterPool && arbiter != nil && !arbiter.Spec.Paused && s.ArbiterFollowsMasters() {
		behind = append(behind, s.behindIn(arbiter)...)
	}
	return behind
}

func (s *Snapshot) behindIn(pool *Pool) []Node {
	target, image := pool.Spec.Configuration.Name, s.ImageOf(pool)
	return Filter(s.Members(pool), func(n Node) bool { return target != "" && (n.Desired() != target || image.Differs(n.DesiredImage())) })
}

// OffTarget lists those of the nodes that have yet to finish the pool's config, or its image.
func (s *Snapshot) OffTarget(pool *Pool, nodes []Node) []Node {
	image := s.ImageOf(pool)
	return Filter(nodes, func(n Node) bool { return n.Current() != pool.Spec.Configuration.Name || image.Differs(n.Image()) })
}

// HeldUpBy lists the nodes that the operator goes on to update once these are Done.
func (s *Snapshot) HeldUpBy(nodes ...Node) []Node {
	pools, behind := map[*Pool]bool{}, map[string]bool{}
	for _, node := range nodes {
		pools[s.PoolOf(node)] = true
	}
	for _, pool := range s.Pools {
		if pools[pool] && !pool.Spec.Paused {
			for _, node := range s.Behind(pool) {
				behind[node.Name] = true
			}
		}
	}
	return s.NodesWhere(func(n Node) bool { return behind[n.Name] })
}

// AdmitUpdates asks the availability check whether a step may set these off. The operator keeps
// to maxUnavailable by itself but does not ask etcd, so any master that it might take first has to pass.
func (s *Snapshot) AdmitUpdates(updates Updates, etcd Etcd) error {
	if err := s.Admit(updates.AtOnce, etcd); err != nil || s.SingleNode() {
		return err
	}
	for _, node := range updates.later() {
		if !node.ControlPlane() {
			continue
		}
		if err := s.admitInTurn(node, updates, etcd); err != nil {
			err = fmt.Errorf("the operator would go on to update %s, but %w", node.Name, err)
			if pool := s.PoolOf(node); pool != nil && !pool.Spec.Paused {
				return fmt.Errorf("%w\nTo hold that update back, run %s first", err, s.Advice.MCO("pool pause {name}", pool.Name))
			}
			return err
		}
	}
	return nil
}

func (s *Snapshot) admitInTurn(node Node, updates Updates, etcd Etcd) error {
	if pool := s.PoolOf(node); pool != nil {
		limit := MaxUnavailable(pool, len(s.Members(pool)))
		together := slices.ContainsFunc(updates.Nodes(), func(n Node) bool { return n.Name != node.Name && n.ControlPlane() && s.PoolOf(n) == pool })
		if limit > 1 && together {
			return fmt.Errorf("pool/%s has a maxUnavailable of %d, and only one control-plane node may go at a time; set it to 1", pool.Name, limit)
		}
	}
	if err := s.admitBesideArbiter(node, updates); err != nil {
		return err
	}
	// The operator waits for a master that is out, and Admit has judged the others on its behalf.
	// That does not help if it is Ready and its member is unhealthy all the same.
	if slices.ContainsFunc(updates.AtOnce, func(first Node) bool { return first.ControlPlane() && (!first.Ready() || !etcd.Degraded) }) {
		return nil
	}
	return s.Admit([]Node{node}, etcd)
}

// arbiterTiedSince is the first release whose node controller has the arbiter and the masters take turns.
// Before it they are two pools like any others.
const arbiterTiedSince = "4.23"

// ArbiterFollowsMasters reports whether the arbiter waits for the master pool. It may if the release is not known.
func (s *Snapshot) ArbiterFollowsMasters() bool { return !ReleaseBefore(s.Release(), arbiterTiedSince) }

// ArbiterGoesAlone reports whether the operator would reboot the arbiter and a master together. It may if the release is not known.
func (s *Snapshot) ArbiterGoesAlone() bool { return MayBeBefore(s.Release(), arbiterTiedSince) }

// ArbiterWaits fails if to pause the pool would start an update of the arbiter.
func (s *Snapshot) ArbiterWaits(pool *Pool) error {
	arbiter := s.Pool(ArbiterPool)
	if pool.Name != MasterPool || arbiter == nil || arbiter.Spec.Paused || !s.ArbiterFollowsMasters() {
		return nil
	}
	if arbiter.Spec.Configuration.Name != arbiter.Status.Configuration.Name || (s.Layered(ArbiterPool) && len(s.behindIn(arbiter)) > 0) {
		return errors.New("pool/arbiter has an update waiting, which would start as soon as pool/master is paused; pause it first")
	}
	return nil
}

// admitBesideArbiter fails if the other pool of the control plane could take a node out while the operator updates this one.
func (s *Snapshot) admitBesideArbiter(node Node, updates Updates) error {
	own := s.PoolOf(node)
	if own == nil || s.Pool(ArbiterPool) == nil || !s.ArbiterGoesAlone() {
		return nil
	}
	other := s.Pool(ArbiterPool)
	if own == other {
		other = s.Pool(MasterPool)
	}
	if other == nil {
		return nil
	}
	rivals := slices.DeleteFunc(updates.Nodes(), func(n Node) bool { return s.PoolOf(n) != other })
	if len(rivals) == 0 && !other.Spec.Paused {
		rivals = s.behindIn(other)
	}
	if len(rivals) == 0 {
		return nil
	}
	return fmt.Errorf("before %s it does not have pool/%s and pool/%s take turns, so %s could go at the same time and etcd could lose quorum; "+
		"keep one pool paused until the other has finished", arbiterTiedSince, own.Name, other.Name, rivals[0].Name)
}
