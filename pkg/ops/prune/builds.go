package prune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// planBuilds adds the deletion of the builds that nothing needs, and gives the others.
func (w *workflow) planBuilds(f facts, options Options) ([]*mco.OSBuild, error) {
	if f.LayeringUnread != nil {
		return nil, fmt.Errorf("--builds needs the MachineOSConfigs and MachineOSBuilds: %w", f.LayeringUnread)
	}
	unused, kept := f.decideBuilds(options, w.cluster.Now())
	w.result.KeptBuilds = kept
	for _, build := range kept {
		w.Notef("machineosbuild/%s stays: %s.", build.Name, build.Reason)
	}
	for _, build := range slices.Backward(unused) {
		w.result.DeletedBuilds = append(w.result.DeletedBuilds, build.Name)
		w.AddWrite("Delete machineosbuild/"+build.Name, func(ctx context.Context, writer cluster.Writer) error {
			return w.deleteBuild(ctx, writer, build, unused)
		},
			cluster.OSBuilds.Permissions("", "delete"))
	}
	if len(unused) > 0 {
		w.NeedsConfirmation = true
		w.Warnf("The operator deletes the image of each deleted build from the registry. No backup holds those.")
	}
	return mco.Filter(f.builds, func(build *mco.OSBuild) bool { return !slices.Contains(unused, build) }), nil
}

// deleteBuild looks again, since a revert takes an old build up at any time.
func (w *workflow) deleteBuild(ctx context.Context, writer cluster.Writer, build *mco.OSBuild, planned []*mco.OSBuild) error {
	if writer.DryRun() {
		return writer.Delete(ctx, cluster.OSBuilds, build)
	}
	f, err := w.read(ctx)
	if err != nil || f.LayeringUnread != nil {
		return cmp.Or(err, f.LayeringUnread)
	}
	reasons := map[string]string{}
	for _, now := range f.builds {
		if reasons[now.Name] = f.userOf(now); !slices.ContainsFunc(planned, func(b *mco.OSBuild) bool { return b.UID == now.UID }) {
			reasons[now.Name] = cmp.Or(reasons[now.Name], "it is new")
		}
	}
	if f.shareImages(reasons); reasons[build.Name] == "" {
		return writer.Delete(ctx, cluster.OSBuilds, build)
	}
	w.Report(fmt.Sprintf("machineosbuild/%s stays after all: %s", build.Name, reasons[build.Name]))
	w.result.KeptBuilds = append(w.result.KeptBuilds, Kept{build.Name, reasons[build.Name]})
	w.result.DeletedBuilds = slices.DeleteFunc(w.result.DeletedBuilds, func(name string) bool { return name == build.Name })
	return nil
}

// decideBuilds splits the builds, newest first, into those to delete and those that stay.
func (f facts) decideBuilds(options Options, now time.Time) (unused []*mco.OSBuild, kept []Kept) {
	builds := slices.Clone(f.builds)
	slices.SortStableFunc(builds, func(a, b *mco.OSBuild) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	reasons, spared := map[string]string{}, map[string]int{}
	for _, build := range builds {
		switch config, user := build.Spec.MachineOSConfig.Name, f.userOf(build); {
		case user != "":
			reasons[build.Name] = user
		case spared[config] < options.Keep:
			spared[config]++
			reasons[build.Name] = "it is among the newest of its pool"
		case now.Sub(build.CreationTimestamp.Time) < options.OlderThan:
			reasons[build.Name] = "it is newer than --older-than"
		}
	}
	f.shareImages(reasons)
	for _, build := range builds {
		if reasons[build.Name] == "" {
			unused = append(unused, build)
		} else {
			kept = append(kept, Kept{build.Name, reasons[build.Name]})
		}
	}
	return unused, kept
}

// shareImages keeps each build that has the image of one which stays, as those of a change that needs no new image do.
func (f facts) shareImages(reasons map[string]string) {
	keepers := map[string]string{}
	for _, build := range f.builds {
		if image := mco.BuiltImage(build); image != "" && reasons[build.Name] != "" {
			keepers[image] = build.Name
		}
	}
	for _, build := range f.builds {
		if keeper := keepers[mco.BuiltImage(build)]; keeper != "" && reasons[build.Name] == "" {
			reasons[build.Name] = "machineosbuild/" + keeper + " has the same image"
		}
	}
}

// userOf says what needs a build or its image, or is "".
func (f facts) userOf(build *mco.OSBuild) string {
	image := mco.BuiltImage(build)
	for _, config := range f.OSConfigs {
		if config.Annotations[mco.CurrentBuildKey] == build.Name || (image != "" && image == string(config.Status.CurrentImagePullSpec)) {
			return "machineosconfig/" + config.Name + " names it"
		}
	}
	if !mco.PhaseOfBuild(build).Ended() {
		return "it has not ended"
	} else if image == "" {
		return ""
	}
	for _, pool := range f.Pools {
		if now := f.ImageOf(pool); now.Build != nil && now.Build.Name == build.Name {
			return "it is of the target of pool/" + pool.Name
		}
	}
	for _, node := range f.Nodes {
		if node.Image() == image || node.DesiredImage() == image || strings.Contains(node.Reason(), image) {
			return "node/" + node.Name + " names its image"
		}
	}
	for _, stored := range f.Records {
		if strings.Contains(stored.JSON, image) {
			return "the record " + stored.Name + " needs its image, to undo or carry on"
		}
	}
	return ""
}
