//go:build unix

package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Release joins names to the source of the release whose promises the tests hold. Its plugin is in the folder bin.
func Release(t testing.TB, names ...string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(Bin("release"))
	if err == nil {
		_, err = os.Stat(filepath.Join(root, "bin", "oc-mco"))
	}
	if err != nil {
		t.Fatal("The release is not built (make old-release does that):", err)
	}
	return filepath.Join(append([]string{root}, names...)...)
}

// Released starts the release's plugin, with a command line that is split at spaces.
func (c Cluster) Released(line string) *Process {
	c.T.Helper()
	return Start(c.T, c.Env(Release(c.T, "bin")), append([]string{"oc-mco"}, strings.Fields(line)...)...)
}

// TakeOver kills the release's plugin after a write, and has today's finish the job with the same command.
func (c Cluster) TakeOver(arrange func(Cluster) (string, func()), fatal func(Call) bool) *Process {
	c.T.Helper()
	line, check := arrange(c)
	p := c.Through(c.KillAfter(fatal, nil, line, Release(c.T, "bin")), line)
	Job{}.verify(c, p, check)
	return p
}

// Writing matches a write such as "delete machines".
func Writing(verbAndResource string) func(Call) bool {
	return func(call Call) bool { return call.Verb+" "+call.Resource == verbAndResource }
}
