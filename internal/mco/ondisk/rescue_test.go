package ondisk

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/golden"
)

// renderedJSON is an intact config with one file.
func renderedJSON(t *testing.T, pool, release, contents string, fips bool) []byte {
	spec := fmt.Sprintf(`{"fips":%t,"config":{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,%s"}}]}}}`,
		fips, contents)
	hash, err := SpecHash([]byte(spec))
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Appendf(nil, `{"metadata":{"name":%q,"annotations":{%q:%q}},"spec":%s}`, RenderedName(pool, hash), ReleaseVersionKey, release, spec)
}

func TestTheRefusalsOfARescue(t *testing.T) {
	old, good := renderedJSON(t, "worker", "4.21.0", "bad", false), renderedJSON(t, "worker", "4.21.0", "good", false)
	var report strings.Builder
	for _, c := range []struct {
		name            string
		current, target []byte
		image           string
		disk            Disk
	}{
		{name: "all is well", current: old, target: good},
		{name: "an edited target", current: old, target: []byte(strings.Replace(string(good), "good", "mine", 1))},
		{name: "a layered node", current: old, target: good, image: "registry.example.com/layered"},
		{name: "one before 4.20", current: renderedJSON(t, "worker", "4.19.0", "bad", false), target: renderedJSON(t, "worker", "4.19.0", "good", false),
			image: "a"},
		{name: "a damaged currentconfig", current: old[:20], target: good},
		{name: "another pool", current: old, target: renderedJSON(t, "infra", "4.21.0", "good", false)},
		{name: "another role", current: old, target: renderedJSON(t, "master", "4.21.0", "good", false)},
		{name: "another release", current: old, target: renderedJSON(t, "worker", "4.20.0", "good", false)},
		{name: "FIPS", current: old, target: renderedJSON(t, "worker", "4.21.0", "good", true)},
		{name: "a masked runtime", current: old, target: good, disk: Disk{Units: map[string]string{"crio.service": "masked"}}},
		{name: "pacemaker", current: old, target: good, disk: Disk{Pacemaker: true}},
	} {
		rescue, _ := NewRescue(map[string][]byte{CurrentConfigPath: c.current, CurrentImagePath: []byte(c.image + "\n")})
		rescue.Target = ParseCopy("target", c.target).Rendered
		rescue.Disk = c.disk
		fmt.Fprintln(&report, c.name)
		for _, verdict := range rescue.Verdicts() {
			if verdict.Problem != nil {
				fmt.Fprintf(&report, "  %s: %v\n", verdict.Check, verdict.Problem)
			}
		}
	}
	golden.Assert(t, "rescue-refusals", report.String())
}

func TestAFirstBootFailureOfAnOlderAgentCountsAsWritten(t *testing.T) {
	for data, want := range map[string]FirstBootFailure{
		`{"cause":"a","written":false}`: {"a", false},
		`{"cause":"a","written":true}`:  {"a", true},
		"plain text":                    {"plain text", true},
	} {
		if got := ParseFirstBootFailure([]byte(data)); got != want {
			t.Errorf("%s: got %#v", data, got)
		}
	}
}
