package restoresource

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Copies lists what can be restored, by name, with the newest version first.
type Copies struct {
	Copies []Copy    `json:"copies"`
	Unread []ops.Gap `json:"unread"` // What could not be read, and so is missing from this result.
}

// Copy is one version of a source MachineConfig.
type Copy struct {
	Name    string `json:"name"`
	Version string `json:"version"` // The start of a checksum of its labels and spec.
	// InCluster says how the cluster's config of that name is now.
	InCluster InCluster `json:"inCluster"`
	Saved     time.Time `json:"saved,omitzero"` // When it was last saved.
	From      string    `json:"from"`           // Where it is, in words.

	object *mco.Object
}

// InCluster compares the cluster's config with a copy.
type InCluster string

// The values of InCluster.
const (
	Deleted InCluster = "deleted"
	Differs InCluster = "differs"
	Same    InCluster = "same"
)

const versionLength = 10

// search collects the copies of one config, or of all if it has no name.
type search struct {
	name   string
	copies []Copy
	// rendered has the rendered configs of the files.
	rendered []json.RawMessage
	gaps     cluster.Gaps
}

// List looks in FromFiles if there are any, and otherwise among what our own commands have saved. It changes nothing.
func List(ctx context.Context, target *ops.Cluster, options Options) (*Copies, error) {
	c := cluster.Of(target)
	s, err := c.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	found, err := find(ctx, c, s, options)
	if err != nil {
		return nil, err
	}
	return &Copies{append([]Copy{}, found.copies...), found.gaps.List()}, nil
}

func find(ctx context.Context, c *cluster.Cluster, s *mco.Snapshot, options Options) (*search, error) {
	if !s.Captured.Pools || !s.Captured.Configs || !s.Captured.Nodes {
		return nil, fmt.Errorf("this needs nodes, pools and configs; add the output of %s", s.Advice.Kube("get nodes,mcp,mc -o yaml"))
	}
	found := &search{name: options.Name}
	if len(options.FromFiles) == 0 {
		found.inCluster(ctx, c, s)
	} else if err := found.inFiles(options); err != nil {
		return nil, fmt.Errorf("--from-file: %w", err)
	}
	slices.SortStableFunc(found.copies, func(a, b Copy) int { return cmp.Or(cmp.Compare(a.Name, b.Name), b.Saved.Compare(a.Saved)) })
	seen := map[[2]string]bool{}
	found.copies = slices.DeleteFunc(found.copies, func(one Copy) bool {
		key := [2]string{one.Name, one.Version}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
	for i, one := range found.copies {
		live, err := c.Config(ctx, s, one.Name)
		switch found.copies[i].InCluster = Differs; {
		case err != nil:
			return nil, err
		case live == nil:
			found.copies[i].InCluster = Deleted
		case live.Object().Digest() == one.object.Digest():
			found.copies[i].InCluster = Same
		}
	}
	return found, ctx.Err()
}

// add leaves out the operator's own configs, and all that ties a copy to the object that it was: a stale owner would have it deleted again.
func (f *search) add(config *mco.Config, saved time.Time, from string) {
	if (f.name != "" && config.Name != f.name) || config.Generated() || mco.RenderedFor(config.Name) != "" {
		return
	}
	object := config.Object()
	object.ObjectMeta = metav1.ObjectMeta{Name: config.Name, Labels: config.Labels, Annotations: config.Annotations}
	f.copies = append(f.copies, Copy{Name: config.Name, Version: object.Digest()[:versionLength], Saved: saved, From: from, object: object})
}

func (f *search) inFiles(options Options) error {
	files, err := cluster.ConfigLoader(options.Stdin).Load(options.FromFiles)
	if err != nil {
		return err
	}
	for _, object := range files.Objects {
		if mco.RenderedFor(object.Name) != "" {
			f.rendered = append(f.rendered, object.JSON)
		} else if object.GroupKind == cluster.Configs.GroupKind() {
			config, err := cluster.Decode[mco.Config](object)
			if err != nil {
				return err
			}
			f.add(config, time.Time{}, object.File)
		}
	}
	return nil
}

func (f *search) inCluster(ctx context.Context, c *cluster.Cluster, s *mco.Snapshot) {
	add := func(object []byte, saved time.Time, from string) error {
		config := &mco.Config{}
		if err := json.Unmarshal(object, config); err != nil {
			return fmt.Errorf("%s is damaged", from)
		}
		f.add(config, saved, from)
		return nil
	}
	backups, err := record.Backups(ctx, c, cluster.Configs)
	for _, saved := range backups {
		err = errors.Join(err, add(saved.Object, saved.Time, "secret "+cluster.OwnNamespace+"/"+saved.Secret))
	}
	f.gaps.Note("the saved objects", err)
	rollouts, err := state.Rollouts.All(s)
	f.gaps.Note("the rollouts' records", err)
	for _, r := range rollouts {
		for _, source := range r.Sources {
			if kind, name := mco.SplitRef(source.Name); kind != mco.KindConfig || (f.name != "" && name != f.name) {
				continue
			}
			for _, version := range [][2]string{{source.After.Secret, "the change of revision %d (%s)"}, {source.Before.Secret, "before revision %d (%s)"}} {
				if version[0] == "" {
					continue
				}
				object, err := record.LoadBlob(ctx, c, version[0])
				if err == nil {
					err = add(object, r.Started, fmt.Sprintf(version[1], r.Revision, r.Phase))
				}
				if err != nil {
					// Even one that is not found is a gap, since a record names it.
					f.gaps.Note("the rollouts' saved sources", errors.New(err.Error()))
				}
			}
		}
	}
}

// choose never guesses among versions: the newest may be the one that did the harm.
func (f *search) choose(s *mco.Snapshot, version string) (Copy, error) {
	matching := mco.Filter(f.copies, func(one Copy) bool { return strings.HasPrefix(one.Version, version) })
	gaps := f.gaps.List()
	if len(matching) == 1 && (version != "" || len(gaps) == 0) {
		return matching[0], nil
	}
	var lines []string
	for _, one := range f.copies {
		line := "  " + one.Version + ": " + one.From
		if one.InCluster == Same {
			line += ", which the cluster has now"
		}
		lines = append(lines, line)
	}
	for _, gap := range gaps {
		lines = append(lines, "  not read: "+gap.What+" ("+gap.Why+")")
	}
	problem := fmt.Sprintf("choose a version of machineconfig/%s with --version; --dry-run shows what it would change", f.name)
	if len(f.copies) == 0 {
		problem = fmt.Sprintf("no copy of machineconfig/%s was found; give a backup that has it with --from-file. %s lists what our own commands have saved",
			f.name, s.Advice.MCO("restore --list"))
	} else if len(matching) == 0 {
		problem = fmt.Sprintf("machineconfig/%s has no saved version %q; these are the ones", f.name, version)
	}
	return Copy{}, errors.New(strings.Join(append([]string{problem}, lines...), "\n"))
}
