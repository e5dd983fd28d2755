package reset

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

var _ = preflight.Register(preflight.Check[*replaceFacts]{
	Name:      "new-machine",
	Question:  "Can the new machine boot and join the node's pool, with another config and image than the one that took the node down?",
	Commands:  preflight.Reset,
	Skippable: preflight.Every,
	Run: func(_ context.Context, f *replaceFacts) error {
		s, pool, served := f.snapshot, f.pool.Name, mco.ServedConfig(f.pool)
		joins, _ := mco.PoolFor(machineapi.NodeLabels(f.wholeSet), s.Pools)
		secret, _ := machineapi.SecretOf(f.wholeSet)
		image := s.ImageOf(f.pool)
		switch {
		case s.Captured.Configs && !s.HasConfig(served):
			return fmt.Errorf("pool/%s serves %s, which is missing, so no new machine can boot; run %s first",
				pool, served, s.Advice.MCO("restore-rendered {name}", served))
		case joins != f.pool:
			return fmt.Errorf("the new node would not be in pool/%s, since machineset/%s does not set its label; "+
				"add that to spec.template.spec.metadata.labels", pool, f.set.Name)
		case !f.node.Ready() && f.node.Desired() == served && f.node.Current() != served:
			return fmt.Errorf("the node went down when it took %s, which its replacement would get too; revert that change first", served)
		case !f.node.Ready() && f.node.ChangesImage() && image.Ready() && f.node.DesiredImage() == image.Image:
			return fmt.Errorf("the node went down when it took the image %s, which its replacement would get too; revert that change first",
				mco.ShortImage(image.Image))
		case apierrors.IsNotFound(f.secretErr):
			return fmt.Errorf("machineset/%s boots from secret %s, which does not exist; %s makes one", f.set.Name, secret.Name,
				s.Advice.MCO("pool user-data {name} --machineset {name} --from-secret {name}", pool, f.set.Name, pool+"-user-data-managed"))
		}
		return f.secretErr
	},
})
