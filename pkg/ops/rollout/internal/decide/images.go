package decide

import (
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// NoteImage records the image that a layered pool has as it is found, and that of its nodes.
func NoteImage(recorded *state.RolloutPool, s *mco.Snapshot, pool *mco.Pool) {
	if s.OSConfigOf(pool.Name) == nil {
		return
	}
	recorded.Layered, recorded.AlwaysReboots = true, mco.MayBeBefore(s.Release(), "4.20")
	recorded.BeforeImage, recorded.BaseImage = s.ImageOf(pool).Image, baseImage(s, pool, recorded.Base)
}

// baseImage is that of the nodes on a config. Under a new Containerfile they may have two, and the one that is not the target is the old one.
func baseImage(s *mco.Snapshot, pool *mco.Pool, config string) (image string) {
	if built := s.ImagesOf(config); len(built) > 0 {
		image = built[len(built)-1]
	}
	target := s.ImageOf(pool).Image
	for _, node := range s.Members(pool) {
		if node.Current() == config && node.Image() != "" {
			if image = node.Image(); image != target {
				break
			}
		}
	}
	return image
}

// AimAtOldImage spares the undo of a change without a record the wait for a build, which a Degraded pool does not get.
// That takes a single candidate: the image that nodes have with the good config or, failing that, the one that was built for it.
func AimAtOldImage(recorded *state.RolloutPool, s *mco.Snapshot) {
	changesOSConfig := recorded.OldBuild != ""
	if !recorded.AwaitsImage() || recorded.After == "" || (recorded.After == recorded.Before && !changesOSConfig) {
		return
	}
	// Only the builder knows which image a Containerfile has had, so it is asked if it can answer.
	pool := s.Pool(recorded.Name)
	if changesOSConfig && mco.BuildBlocker(pool) == "" {
		return
	}
	var images []string
	for _, node := range s.Members(pool) {
		isBad := changesOSConfig && node.Image() == recorded.BeforeImage
		if node.Current() == recorded.After && mco.IsImage(node.Image()) && !isBad && !slices.Contains(images, node.Image()) {
			images = append(images, node.Image())
		}
	}
	if len(images) == 0 && !changesOSConfig {
		images = s.ImagesOf(recorded.After)
	}
	if len(images) == 1 {
		recorded.Goal, recorded.GoalImage, recorded.AfterImage = recorded.After, images[0], images[0]
	}
}

// ImpactOn is what a node's move does to its pods. The impacts know only the configs.
func ImpactOn(r state.Rollout, n state.RolloutNode, live mco.Node, impacts map[Move]Impact) Impact {
	pool, to := r.Pool(n.Pool), r.Destination(n)
	switch {
	case pool.AlwaysReboots:
		return Reboots
	case pool.AwaitsImage() && pool.OldBuild != "", !pool.AwaitsImage() && to.Image != live.Image():
		return Reboots
	case pool.AwaitsImage() && (pool.After == pool.Before || pool.BeforeImage != live.Image()):
		return UnknownImpact
	}
	return impacts[Move{live.Current(), to.Config}]
}

// ImageInterference is PoolInterference for the images of the pools. An undo moves its nodes back whatever the builder does.
func ImageInterference(r state.Rollout, s *mco.Snapshot) string {
	for _, pool := range r.Pools {
		switch now := s.ImageOf(s.Pool(pool.Name)); {
		case !now.Known || pool.Held || r.Verb == state.Restart:
		case pool.Layered != (now.Config != nil):
			return "the MachineOSConfig of pool/" + pool.Name + " was created or deleted"
		case r.Verb == state.Start && pool.AfterImage != "" && now.Image != pool.AfterImage:
			return fmt.Sprintf("another build was started: the image of pool/%s is no longer %s", pool.Name, mco.ShortImage(pool.AfterImage))
		}
	}
	return ""
}

// LookAtBuild takes only the build that the builder has turned to since the change. That of an old Containerfile has the same rendered config.
func LookAtBuild(s *mco.Snapshot, recorded state.RolloutPool) mco.BuildLook {
	pool := s.Pool(recorded.Name)
	now := s.ImageOf(pool)
	// The builder may never have left the build that an undo goes back to.
	isOld := recorded.OldBuild != "" && now.CurrentBuild() == recorded.OldBuild && (recorded.Goal == "" || now.Image != recorded.GoalImage)
	return s.LookAtBuild(pool, isOld)
}
