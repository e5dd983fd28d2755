//go:build unix

package offline

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/lab/tools"
)

// inProduct visits the product's source, without its tests. Returning false passes over a node's children.
func inProduct(t *testing.T, visit func(where string, node ast.Node) bool) {
	t.Helper()
	files := token.NewFileSet()
	for _, folder := range []string{"cmd", "internal", "pkg"} {
		harness.Must(t, filepath.WalkDir(fixtures.Checkout(folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || filepath.Base(filepath.Dir(path)) == "advice" {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err == nil {
				ast.Inspect(file, func(node ast.Node) bool { return node == nil || visit(files.Position(node.Pos()).String(), node) })
			}
			return err
		}))
	}
}

// called is the name of the method or imported function that a node calls, or "".
func called(node ast.Node) (string, *ast.CallExpr) {
	if call, ok := node.(*ast.CallExpr); ok {
		if selector, ok := call.Fun.(*ast.SelectorExpr); ok && len(call.Args) > 0 {
			return selector.Sel.Name, call
		}
	}
	return "", nil
}

func literal(node ast.Node) (string, bool) {
	if basic, ok := node.(*ast.BasicLit); ok && basic.Kind == token.STRING {
		text, err := strconv.Unquote(basic.Value)
		return text, err == nil
	}
	return "", false
}

var placeholder = regexp.MustCompile(`\{(name|label|address|number|path|text)(\.\.\.)?\}`)

// templates gives the place of each piece of advice that these methods spell, by its words.
func templates(t *testing.T, methods ...string) map[string]string {
	t.Helper()
	found := map[string]string{}
	inProduct(t, func(where string, node ast.Node) bool {
		name, call := called(node)
		if !slices.Contains(methods, name) {
			return true
		}
		words, ok := literal(call.Args[0])
		wanted, given := len(placeholder.FindAllString(words, -1)), len(call.Args)-1
		if !ok {
			t.Errorf("%s: write the template as one literal, with placeholders", where)
		} else if wanted != given && !call.Ellipsis.IsValid() && !strings.Contains(words, "...}") {
			t.Errorf("%s: %q takes %d values, and is given %d", where, words, wanted, given)
		}
		if line := strings.Join(example(words), " "); redact.Holds(line) {
			t.Errorf("%s: masking would damage %q", where, line)
		}
		found[words] = where
		return true
	})
	harness.Equal(t, "some advice was found", len(found) > 5, true)
	return found
}

// example fills a template with values that the healthy cluster has.
func example(template string) []string {
	return strings.Fields(strings.NewReplacer(
		"node/{name}", "node/worker-0", "{name}", "worker", "{label}", "a/b", "{address}", "127.0.0.1", "ADDRESS", "127.0.0.1",
		"{number}", "1", "{path}", "/etc/a", "--skip-check={text}", "", "--skip-check={name}", "", "--{text}", "", "{text}", "a",
	).Replace(strings.ReplaceAll(template, "...}", "}")))
}

func TestThePluginAcceptsAllItsOwnAdvice(t *testing.T) {
	misuse := regexp.MustCompile("--help`|unknown command|is not a check|panic")
	for template, where := range templates(t, "MCO") {
		// With no PATH there is no ssh, and whatever is written lands in a folder of its own.
		folder := t.TempDir()
		start := func(more ...string) string {
			words := slices.Concat([]string{"-C", folder, "PATH=", harness.Bin("oc-mco")}, example(template), more)
			p := harness.Start(t, []string{"KUBECONFIG=/dev/null", "HOME=" + folder}, words...)
			_ = p.Wait()
			return p.Said()
		}
		var said string
		switch {
		case strings.HasPrefix(template, "setup") || strings.Contains(template, "--help"):
			if said = start("--help"); strings.HasPrefix(said, "error") {
				t.Errorf("%s: %q is refused: %s", where, template, said)
			}
			continue
		case strings.Contains(start("--help"), "--dry-run"):
			// Only a plan knows which checks can be skipped.
			said = start("--offline", healthy, "--dry-run")
		}
		if said == "" || strings.Contains(said, "--offline") || strings.Contains(said, "--dry-run works only") {
			said = start()
		}
		if misuse.MatchString(said) {
			t.Errorf("%s: %q is refused: %s", where, template, said)
		}
	}
}

func TestOCAndKubectlAcceptAllAdviceForThem(t *testing.T) {
	found, err := tools.Fetch(t.Context(), false, os.Stderr)
	harness.Must(t, err)
	kubectl := filepath.Join(found.Kubernetes, "kubectl")
	accepts := func(program, where string, words []string) {
		end := cmp.Or(slices.Index(words, "--")+1, len(words)+1) - 1
		p := harness.Start(t, []string{"KUBECONFIG=/dev/null"}, slices.Concat([]string{program}, words[:end], []string{"--context=prod", "--help"})...)
		// Help for a group of commands means that none of them was named.
		if err := p.Wait(); err != nil || (strings.Contains(p.Out(), "<command> --help") && len(words) < 3) {
			t.Errorf("%s: %s refuses %q: %v\n%s", where, filepath.Base(program), words, err, p.Said())
		}
	}
	for template, where := range templates(t, "Kube") {
		accepts(kubectl, where, example(strings.TrimPrefix(template, "adm ")))
	}
	if found.OC == "" {
		t.Log("there is no oc to try the rest with")
		return
	}
	for template, where := range templates(t, "Kube", "OC") {
		accepts(found.OC, where, example(template))
	}
}

func TestNoMessageSpellsACommandByHand(t *testing.T) {
	const verbs = "adm|get|delete|logs|debug|apply|patch|label|annotate|" +
		"mco (status|doctor|preview|diff|show|drift|restore|reset|rollout|pool|agent|backup|prune|protect)"
	command := regexp.MustCompile("`(oc|kubectl|sudo|ssh|%s) |\\b(oc|kubectl) (" + verbs + ")\\b")
	inProduct(t, func(where string, node ast.Node) bool {
		// Help is about no cluster in particular, and another test parses its examples.
		if name, _ := called(node); name == "Local" {
			return false
		} else if assignment, ok := node.(*ast.AssignStmt); ok {
			field, _ := assignment.Lhs[0].(*ast.SelectorExpr)
			return field == nil || !slices.Contains([]string{"Long", "Short", "Example"}, field.Sel.Name)
		}
		if text, ok := literal(node); ok && command.MatchString(text) {
			t.Errorf("%s: use the package advice for the command in %.120q", where, text)
		}
		return true
	})
}
