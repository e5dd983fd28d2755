//go:build unix

package rollouts

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestARolloutThatTheReleaseBeganIsFinishedAndUndone(t *testing.T) {
	c := use(t)
	old := c.Target("worker")
	c.TakeOver(arrangeRollout, harness.Recording(`"state":"passed"`))

	c.OC(undo).Succeeds()
	isBackOn(c, old)
	// This takes the source from the Secret in which the release kept it.
	c.OC(undo + "--to-revision 1").Succeeds()
	harness.Equal(t, "the source is back", c.Config("70-rollout-worker") != nil, true)
	harness.Equal(t, "nodes on it", aimedAt(c, "worker"), workers)
}
