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

// Build is one look at the build that a rollout waits for.
type Build struct {
	// Image is set once the operator would send nodes to it. Until then Waiting says why not.
	Image, Waiting string
	// Running says that a build is at work, and Failed that waiting will not help.
	Running, Failed bool
	// Anew says that it makes a new image, which never has the digest of an old one.
	Anew bool
	// Stale says that the MachineOSConfig still names a build which is not the one.
	Stale bool
}

// LookAtBuild takes only the build that the builder has turned to since the change. That of an old Containerfile has the same rendered config.
func LookAtBuild(s *mco.Snapshot, recorded state.RolloutPool) Build {
	pool := s.Pool(recorded.Name)
	now := s.ImageOf(pool)
	switch {
	case pool == nil || (now.Known && now.Config == nil):
		return Build{Waiting: "it or its MachineOSConfig was deleted", Failed: true}
	case !now.Known:
		return Build{Waiting: fmt.Sprint("its builds could not be read: ", s.LayeringUnread)}
	}
	_, rebuilds := now.Config.Annotations[mco.RebuildKey]
	// The builder may never have left the build that an undo goes back to.
	isOld := recorded.OldBuild != "" && now.CurrentBuild() == recorded.OldBuild && (recorded.Goal == "" || now.Image != recorded.GoalImage)
	switch phase, blocker := mco.PhaseOfBuild(now.Build), mco.BuildBlocker(pool); {
	case (rebuilds || isOld || !now.IsCurrent()) && blocker != "":
		return Build{Waiting: "the operator starts no build while the pool is " + blocker}
	case rebuilds || isOld || !now.IsCurrent():
		_, seeds := now.Config.Annotations[mco.PreBuiltImageKey]
		return Build{Waiting: "no build has started", Stale: now.CurrentBuild() != "" && !rebuilds && !seeds}
	case now.Ready():
		return Build{Image: now.Image}
	default:
		return Build{Waiting: now.Wait(), Running: !phase.Ended(), Anew: phase == mco.BuildRunning, Failed: phase.Broken()}
	}
}
