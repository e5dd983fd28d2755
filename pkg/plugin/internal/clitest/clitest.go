// Package clitest shows the tests of a view what a user would see. Only tests import it.
package clitest

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
)

// Print takes pairs of a name and a result in YAML, and gives the output and the exit code for each.
func Print[R any](t testing.TB, output cli.Output[R], cases ...string) (text string) {
	for pair := range slices.Chunk(cases, 2) {
		var result R
		if err := yaml.UnmarshalStrict([]byte(pair[1]), &result); err != nil {
			t.Fatalf("%s: %v", pair[0], err)
		}
		var out bytes.Buffer
		env := cli.NewEnv(t.Context(), "oc-mco", genericiooptions.IOStreams{Out: &out, ErrOut: &out})
		code := env.Finish(nil, output.Print(env, &result, nil))
		text += fmt.Sprintf("=== %s (exits with %d)\n%s\n", pair[0], code, &out)
	}
	return text
}
