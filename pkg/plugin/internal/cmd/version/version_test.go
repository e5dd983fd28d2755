package version

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/version"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestView(t *testing.T) {
	golden.Assert(t, "view", clitest.Print(t, cli.Output[version.Result]{View: view},
		"all", `{plugin: v1, platform: linux/amd64, agents: {amd64: v1, arm64: v1, s390x: v0}, openshift: 4.20.0, kubernetes: v1.33.0}`,
		"no agent and no cluster", `{plugin: v1, platform: linux/amd64, unread: [{what: versions, why: away}]}`))
}
