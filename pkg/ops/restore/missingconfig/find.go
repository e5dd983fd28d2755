// Package missingconfig finds a true copy of a deleted rendered config, and works
// out what bringing it back would set off.
package missingconfig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// Finder searches one cluster.
type Finder struct {
	Cluster  *cluster.Cluster
	Snapshot *mco.Snapshot
	Nodes    *node.Access
	// Files holds the copies that the user named.
	Files []manifest.Object

	probes map[string]probe
}

// Finding is the outcome of the search for one config.
type Finding struct {
	Name string
	// Config is ready to be created, or nil if no true copy was found.
	Config *mco.Config
	Source string
	// Refused lists the other copies, and the places that could not be searched.
	Refused []Refusal
}

// Refusal says why a copy was not used.
type Refusal struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
}

// Find tries each place in turn, the cheapest and surest first.
func (f *Finder) Find(ctx context.Context, name string) (*Finding, error) {
	finding := &Finding{Name: name}
	if _, _, ok := ondisk.SplitRenderedName(name); !ok {
		finding.refuse("every copy", "the name is not rendered-POOL-HASH, so no content can be verified against it")
		return finding, nil
	}
	for _, search := range []func(context.Context, *Finding) error{f.inFiles, f.inTwins, f.onNodes, f.byRendering, f.inImages} {
		if err := search(ctx, finding); err != nil || finding.Config != nil {
			return finding, err
		}
	}
	return finding, ctx.Err()
}

func (f *Finding) refuse(source, reason string) {
	f.Refused = append(f.Refused, Refusal{source, reason})
}

// NotFound explains a search that found nothing, and is nil otherwise.
func (f *Finding) NotFound() error {
	if f.Config != nil {
		return nil
	}
	lines := []string{fmt.Sprintf("no copy of %s hashes to that name", f.Name)}
	for _, refusal := range f.Refused {
		lines = append(lines, "- "+refusal.Source+": "+refusal.Reason)
	}
	return errors.New(strings.Join(lines, "\n"))
}

// offer accepts a copy only if its content hashes to the wanted name.
func (f *Finder) offer(finding *Finding, source string, candidate *mco.Config) bool {
	if candidate.HoldsContentOf(finding.Name) {
		pool, _, _ := ondisk.SplitRenderedName(finding.Name)
		finding.Config, finding.Source = candidate.Restorable(finding.Name, f.Snapshot.Pool(pool)), source
		return true
	}
	reason := "its content does not hash to its name, so it was edited, censored or damaged"
	if parsed, err := candidate.Ignition(); err == nil && len(parsed.Files())+len(parsed.Units()) == 0 {
		reason = "its content does not hash to its name; it has no files, like the encapsulated first-boot copy or a stripped dump"
	}
	finding.refuse(source, reason)
	return false
}

func (f *Finder) offerJSON(finding *Finding, source string, data []byte) bool {
	var candidate mco.Config
	if err := json.Unmarshal(data, &candidate); err != nil {
		finding.refuse(source, "it is not a readable MachineConfig: "+err.Error())
		return false
	}
	return f.offer(finding, source, &candidate)
}

// sameHash reports whether two names, of any pools, promise the same content.
func sameHash(a, b string) bool {
	_, first, ok := ondisk.SplitRenderedName(a)
	_, second, _ := ondisk.SplitRenderedName(b)
	return ok && first == second
}

func (f *Finder) inFiles(_ context.Context, finding *Finding) error {
	var offered []string
	for _, object := range slices.Concat(f.Files, f.Cluster.NodeCopies()) {
		if (object.Kind == "" || object.GroupKind == cluster.Configs.GroupKind()) && sameHash(object.Name, finding.Name) {
			if offered = append(offered, object.File); f.offerJSON(finding, "file "+object.File, object.JSON) {
				return nil
			}
		}
	}
	if len(f.Files) > 0 && len(offered) == 0 {
		finding.refuse("--from-file", "it holds no MachineConfig of that name")
	}
	return nil
}

func (f *Finder) inTwins(ctx context.Context, finding *Finding) error {
	for _, header := range f.Snapshot.Configs {
		if !sameHash(header.Name, finding.Name) {
			continue
		}
		twin, err := f.Cluster.Config(ctx, f.Snapshot, header.Name)
		if err != nil || f.offer(finding, "its twin "+twin.Name, twin) {
			return err
		}
	}
	return nil
}

// inImages only says where to look, since the plugin pulls no image.
func (f *Finder) inImages(_ context.Context, finding *Finding) error {
	if images := f.Snapshot.ImagesHolding(finding.Name); len(images) > 0 {
		extract := advice.Local("oc image extract {text} --file {path}", images[len(images)-1], ondisk.CurrentConfigPath)
		finding.refuse("its layered image", fmt.Sprintf("it should hold a copy, which %s writes to ./currentconfig for --from-file", extract))
	}
	return nil
}

// Create makes the found config, and accepts that it is there already.
func (f *Finding) Create(ctx context.Context, c *cluster.Cluster, writer cluster.Writer) error {
	// The pool may have gone since the search, and a stale owner would have the config deleted again.
	poolName, _, _ := ondisk.SplitRenderedName(f.Name)
	pool, err := cluster.Get[mco.Pool](ctx, c, cluster.Pools, "", poolName)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	document, err := json.Marshal(f.Config.Restorable(f.Name, pool))
	if err != nil {
		return err
	}
	created := writer.Create(ctx, cluster.Configs, document)
	if created != nil && !apierrors.IsAlreadyExists(created) {
		return created
	}
	stored, err := cluster.Get[mco.Config](ctx, c, cluster.Configs, "", f.Name)
	switch {
	case writer.DryRun() && apierrors.IsNotFound(err):
		return nil
	case err == nil && !stored.HoldsContentOf(f.Name):
		return fmt.Errorf("the server now holds other content under %s; something else wrote it, so look at it before deleting it", f.Name)
	}
	return err
}
