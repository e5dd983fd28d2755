// Package version reads the versions of the plugin, its agents and a cluster.
package version

import (
	"cmp"
	"context"
	"encoding/json"
	"runtime"

	configv1 "github.com/openshift/api/config/v1"
	apiversion "k8s.io/apimachinery/pkg/version"

	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Result leaves out what is not known, and Unread says why.
type Result struct {
	Plugin   string `json:"plugin"`   // The plugin's version.
	Platform string `json:"platform"` // The plugin's OS/ARCH, such as linux/amd64.
	// Agents has a version for each node architecture that there is an agent for.
	Agents     map[string]string `json:"agents"`
	OpenShift  string            `json:"openshift,omitempty"`  // The cluster's version, if it could be read.
	Kubernetes string            `json:"kubernetes,omitempty"` // The API server's version, if it could be read.
	Unread     []ops.Gap         `json:"unread"`               // What could not be read, and so is missing from this result.
}

// Run takes nil for no cluster.
func Run(ctx context.Context, target *ops.Cluster) *Result {
	result := &Result{Plugin: build.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Agents: node.AgentVersions(), Unread: []ops.Gap{}}
	if target == nil {
		return result
	}
	c, gaps := cluster.Of(target), new(cluster.Gaps)
	release, err := cluster.Get[configv1.ClusterVersion](ctx, c, cluster.ClusterVersions, "", "version")
	if gaps.Note("OpenShift's version", err); err == nil {
		result.OpenShift = release.Status.Desired.Version
	}
	if !c.Offline() && !retry.Transient(err) {
		var server apiversion.Info
		answer, err := c.Core.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
		gaps.Note("Kubernetes' version", cmp.Or(err, json.Unmarshal(answer, &server)))
		result.Kubernetes = server.GitVersion
	}
	result.Unread = gaps.List()
	return result
}
