package mco

import (
	"errors"
	"fmt"
	"slices"
)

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
	if arbiter.Spec.Configuration.Name != arbiter.Status.Configuration.Name {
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
