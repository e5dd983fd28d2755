package preflight

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Edit is a change to an object that may be kept in a repository.
type Edit struct {
	Kind   string
	Object metav1.Object
	// InSource is the change to make there, such as "set spec.paused to true".
	InSource string
}

const (
	gitOpsQuestion = "Is the object free of Argo CD, Flux or a policy controller that would revert the change?"
	gitOpsCommands = Reset | RestoreSource | Adopt | Rollout | UserData | PoolPause | PoolMembers | Migrate | Protect
)

// GitOps refuses a change that would be reverted.
var GitOps = Register(Check[Edit]{
	Name:      "gitops",
	Question:  gitOpsQuestion,
	Commands:  gitOpsCommands,
	Skippable: Every,
	Run: func(_ context.Context, e Edit) error {
		owner := mco.GitOpsOwner(e.Object)
		if owner == "" {
			return nil
		}
		return fmt.Errorf("%s/%s is managed by %s, which would revert this; make the change in its source: %s", e.Kind, e.Object.GetName(), owner, e.InSource)
	},
})

var _ = Register(Check[Pause]{
	Name:      "gitops",
	Question:  gitOpsQuestion,
	Commands:  gitOpsCommands,
	Skippable: Every,
	Run: func(ctx context.Context, p Pause) error {
		return GitOps.Run(ctx, Edit{"pool", p.Pool, "set spec.paused to true"})
	},
})
