package preview

import (
	"fmt"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"pgregory.net/rapid"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/scene"
)

func commentOn(t *testing.T, result preview.Result, failOn ...string) string {
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	env := cli.NewEnv(t.Context(), "oc-mco", streams)
	env.Format = printer.Markdown
	env.Finish(nil, output(failOn, true, false).Print(env, &result, nil))
	return out.String()
}

// saying has a text in every place where one from a config or a cluster can be.
func saying(text string) preview.Result {
	change := ops.Change{Kind: "file", Name: text, Status: "added", Notes: []string{text}, Diff: "+" + text + "\n" + text, Added: 1}
	return preview.Result{
		Pools: []preview.Pool{{
			Name: text, Verdict: preview.OK, Rendered: text, Nodes: 1, Actions: []string{"Reload:" + text}, Reasons: []string{text},
			Changes: []ops.Change{change},
		}},
		Warnings: []preview.Warning{{Message: text}}, NotPreviewed: []preview.Skipped{{Kind: text, Message: text}},
		Objects: []preview.Object{{Kind: "MachineConfig", Name: text, Action: "create", File: text}}, Unread: []ops.Gap{{What: text, Why: text}},
	}
}

func TestComment(t *testing.T) {
	reboots := preview.Result{Pools: []preview.Pool{{Name: "master", Verdict: preview.Unchanged},
		{Name: "worker", Verdict: preview.OK, Reboot: true, Drain: true, Nodes: 2}}}
	golden.Assert(t, "comment", commentOn(t, saying("a"))+commentOn(t, reboots)+commentOn(t, reboots, "reboot")+commentOn(t, preview.Result{}))
}

func TestTextInACommentStaysText(t *testing.T) {
	pieces := []string{"MARK", "`", "```", "~~~", "\n", "\n\n", "\r", "|", "\\", " ", "</details>", "</code>", "<img src=MARK>", "[MARK](a)", "@MARK",
		"<!--", "&lt;"}
	rapid.Check(t, func(r *rapid.T) {
		source := []byte(commentOn(t, saying(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(r, "text"), "")+"MARK")))
		folds := 0
		_ = ast.Walk(goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source)),
			func(n ast.Node, in bool) (ast.WalkStatus, error) {
				switch node := n.(type) {
				case *ast.CodeSpan, *ast.FencedCodeBlock:
					return ast.WalkSkipChildren, nil
				case *ast.Text:
					if strings.Contains(string(node.Value(source)), "MARK") {
						r.Fatalf("it is prose in:\n%s", source)
					}
				case *ast.RawHTML:
					r.Fatalf("there is HTML in:\n%s", source)
				case *ast.HTMLBlock:
					if in {
						folds += strings.Count(string(node.Lines().Value(source)), "<")
					}
				}
				return ast.WalkContinue, nil
			})
		// These are the tags of one fold.
		if folds != 6 {
			r.Fatalf("there are %d tags in:\n%s", folds, source)
		}
	})
}

func TestACommentFitsWhateverTheChange(t *testing.T) {
	for _, size := range []struct{ pools, changes, lines int }{{1, 1, 100_000}, {1, 3, 5000}, {1, 3000, 3}, {2000, 1, 1}} {
		var result preview.Result
		for i := range size.pools {
			pool := preview.Pool{Name: fmt.Sprint("pool-", i), Verdict: preview.OK, Reboot: true, Reasons: []string{strings.Repeat("`", 5000)}}
			for j := range size.changes {
				pool.Changes = append(pool.Changes, ops.Change{Name: fmt.Sprint("/etc/", j), Diff: strings.Repeat("+ä\n", size.lines)})
			}
			result.Pools = append(result.Pools, pool)
		}
		comment := commentOn(t, result, "reboot")
		if len(comment) > printer.MaxComment || strings.Count(comment, "<details>") != strings.Count(comment, "</details>") {
			t.Errorf("%v: it has %d bytes, and ends with %q", size, len(comment), comment[len(comment)-200:])
		}
		scene.Holds(t, comment[:100], "failed", "would reboot")
		if !strings.Contains(comment, "more lines cut") && !strings.Contains(comment, "did not fit") {
			t.Errorf("%v: it does not say that it is cut", size)
		}
		if size.changes == 3 {
			scene.Holds(t, comment, "/etc/2 in")
		}
	}
}
