package try

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
)

// poolFor names the pool of a node's trial. That is also the value of a label.
func poolFor(node string) string {
	if name := "try-" + node; len(validation.IsDNS1123Label(name)) == 0 && len(name) <= 40 {
		return name
	}
	return "try-" + ondisk.Checksum([]byte(node))[:10]
}

// trial is what the node is to get.
type trial struct {
	// overlay holds the change, and comes after all of the workers' sources.
	overlay  *mco.Config
	rendered *mco.Config
	// addsToLists says that the node would get some kernel arguments or extensions twice, if the workers got them during the trial.
	addsToLists bool
}

// trialOf fails unless the workers' sources and one more give what the change itself would.
func trialOf(pool string, merged *change.Merged) (t trial, err error) {
	present, worker := merged.Present, merged.Present.Pool(mco.WorkerPool)
	target := present.Bodies[worker.Spec.Configuration.Name]
	if target == nil {
		return t, fmt.Errorf("the config of pool/worker is missing; see %s", present.Advice.MCO("doctor"))
	} else if len(merged.Skipped) > 0 {
		return t, errors.New(merged.Skipped[0].Message)
	}
	rules := mco.RenderRulesOf(target.Release())
	defaults := mco.RenderDefaults{OSImage: target.Spec.OSImageURL, ExtensionsImage: target.Spec.BaseOSExtensionsContainerImage, Release: target.Release()}
	render := func(sources []*mco.Config) (*mco.Config, error) { return mco.Render(pool, sources, defaults, rules) }
	old := mco.SourcesOf(worker, slices.Collect(maps.Values(present.Bodies)))
	if now, err := render(old); err != nil || !target.HoldsContentOf(now.Name) {
		return t, fmt.Errorf("the sources of pool/worker do not render to its target, so what the node would get is not known; see %s",
			present.Advice.MCO("doctor"))
	}
	after, parts := maps.Clone(present.Bodies), []*mco.Config{}
	for _, edit := range mco.Filter(merged.Edits, mco.Edit.Alters) {
		if edit.Kind != mco.KindConfig || edit.Wanted == nil {
			return t, fmt.Errorf("%s: a trial takes only MachineConfigs, and no deletion", edit.Place(""))
		} else if after[edit.Name], err = mco.As[mco.Config](edit.Wanted); err != nil {
			return t, err
		} else if mco.Selects(worker.Spec.MachineConfigSelector, edit.Wanted.Labels) {
			parts = append(parts, additionsOf(after[edit.Name], present.Bodies[edit.Name]))
		}
	}
	if len(parts) == 0 {
		return t, errors.New("the change does nothing to pool/worker, so there is nothing to try")
	}
	wanted, err := render(mco.SourcesOf(worker, slices.Collect(maps.Values(after))))
	if err != nil {
		return t, fmt.Errorf("the operator would not render the change: %w", err)
	} else if t.overlay, err = mco.Render(pool, parts, mco.RenderDefaults{}, rules); err != nil {
		return t, err
	}
	t.overlay.ObjectMeta = metav1.ObjectMeta{Name: "zz-" + pool, Labels: map[string]string{ondisk.RoleKey: pool, machineapi.PoolKey: pool}}
	t.addsToLists = len(t.overlay.Spec.KernelArguments)+len(t.overlay.Spec.Extensions) > 0
	if t.rendered, err = render(append(old, t.overlay)); err != nil {
		return t, err
	}
	if names, err := differences(wanted, t.rendered); err != nil || len(names) > 0 {
		return t, cmp.Or(err, fmt.Errorf("a trial can only add to the workers' configs, so it would differ from the change in %s; use %s",
			mco.ListNames(names), present.Advice.MCO("rollout start -f FILE --canary NODE --manual")))
	}
	return t, nil
}

// additionsOf leaves out what the pool's version of the config, if any, has put in lists already.
func additionsOf(next, live *mco.Config) *mco.Config {
	if live == nil {
		return next
	}
	part := *next
	part.Spec.KernelArguments = mco.Filter(next.Spec.KernelArguments, func(a string) bool { return !slices.Contains(live.Spec.KernelArguments, a) })
	part.Spec.Extensions = mco.Filter(next.Spec.Extensions, func(e string) bool { return !slices.Contains(live.Spec.Extensions, e) })
	return &part
}

// differences passes over the order of keys and extensions, and that of kernel arguments unless it decides which value wins.
func differences(a, b *mco.Config) (names []string, err error) {
	values := func(config *mco.Config, name string) []string {
		parsed, _ := config.Ignition()
		switch name {
		case diff.SSHKeys:
			return slices.Sorted(slices.Values(parsed.SSHKeys()))
		case "extensions":
			return slices.Sorted(slices.Values(config.Spec.Extensions))
		}
		return slices.SortedStableFunc(slices.Values(ondisk.KernelArguments(config.Spec.KernelArguments...)), func(a, b string) int {
			return cmp.Compare(strings.Split(a, "=")[0], strings.Split(b, "=")[0])
		})
	}
	changes, err := diff.Compare(a, b, false)
	for _, c := range changes {
		isList := c.Kind == diff.Setting && (diff.Ownership{Kind: c.Kind, Name: c.Name}).Accumulates()
		if c.Status != diff.Rewritten && (!isList || !slices.Equal(values(a, c.Name), values(b, c.Name))) {
			names = append(names, c.Name)
		}
	}
	return names, err
}
