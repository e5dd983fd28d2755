//go:build unix

package offline

import (
	"fmt"
	"go/ast"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

// These tests take what they expect from the release's own plugin and manual.

func released(t *testing.T, line string, more ...string) *harness.Process {
	t.Helper()
	return harness.Start(t, []string{"KUBECONFIG=/dev/null"}, slices.Concat([]string{harness.Release(t, "bin", "oc-mco")}, strings.Fields(line), more)...)
}

func textOf(t *testing.T, paths ...string) (text string) {
	t.Helper()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		harness.Must(t, err)
		text += string(data) + "\n"
	}
	return text
}

func releasedManual(t *testing.T) string {
	t.Helper()
	pages, _ := filepath.Glob(harness.Release(t, "docs", "*.md"))
	runbooks, _ := filepath.Glob(harness.Release(t, "docs", "*", "*.md"))
	return textOf(t, slices.Concat(pages, runbooks, []string{harness.Release(t, "README.md")})...)
}

// matches gives the first group of each match.
func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// listedBreaks has what no longer holds, each with the words by which the changelog lists it.
var listedBreaks = map[string]string{
	"name repeated-name": "which was the warning `repeated-name`",
}

// keeps demands all that the release had, but for the listed breaks.
func keeps(t *testing.T, what string, old, now []string) {
	t.Helper()
	if len(old) == 0 {
		t.Errorf("%s: nothing of the release was found to compare", what)
	}
	present := map[string]bool{}
	for _, item := range now {
		present[item] = true
	}
	for _, item := range slices.Compact(slices.Sorted(slices.Values(old))) {
		if !present[item] && listedBreaks[what+" "+item] == "" {
			t.Errorf("%s %s: the release had this; restore it, or list the break in CHANGELOG.md and in listedBreaks", what, item)
		}
	}
}

func TestTheChangelogListsEachBreakOfTheRelease(t *testing.T) {
	changelog := textOf(t, fixtures.Checkout("CHANGELOG.md"))
	for broken, words := range listedBreaks {
		harness.Equal(t, "the changelog lists "+broken, strings.Contains(changelog, words), true)
	}
}

var flagLine = regexp.MustCompile(`(?m)^ +((?:-\w, )?--[\w-]+(?: \S+)?)  .*?( \(default [^:)][^)]*\))?$`)

// flagsIn gives each flag of a help text with its short form, its type and its default.
func flagsIn(help string) (flags []string) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		flags = append(flags, match[1]+match[2])
	}
	return flags
}

func TestTheReleasesCommandsTakeTheSameFlags(t *testing.T) {
	commands := matches(`(?m)^\| \[([a-z -]+)\]\(#`, textOf(t, harness.Release(t, "docs", "commands.md")))
	harness.Equal(t, "commands were found", len(commands) > 30, true)
	for _, command := range commands {
		old, now := released(t, command+" --help"), run(t, command+" --help")
		keeps(t, command, flagsIn(old.Succeeds().Out()), flagsIn(now.Succeeds(" mco "+command).Out()))
	}
}

func TestTheCommandLinesOfTheReleasesManualParse(t *testing.T) {
	lines := matches(`(?m)^\s*(?:\$ )?(?:oc|kubectl) mco ([^|>\n[]*)`, strings.ReplaceAll(releasedManual(t), "\\\n", ""))
	harness.Equal(t, "lines were found", len(lines) > 100, true)
	for _, line := range slices.Compact(slices.Sorted(slices.Values(lines))) {
		words, err := shlex.Split(line)
		harness.Must(t, err)
		// Help comes after the flags are parsed, and runs nothing.
		run(t, "", append(words, "--help")...).Succeeds("Usage:")
	}
}

// Most of these show only on a live cluster that is broken in their way, so this looks for them in the source.
func TestTheReleasesChecksFindingsAndStatesKeepTheirNames(t *testing.T) {
	var documented, spelt []string
	for _, table := range matches(`(?m)^\| (?:Check|Id|Phase|State|Kind|Verdict) \|.*\n((?:\|.*\n)+)`, releasedManual(t)) {
		documented = append(documented, matches("`([a-z-]+)`", strings.Join(matches(`(?m)^\|([^|]*)`, table), ""))...)
	}
	documented = append(documented, matches(`--skip-check[= ]([a-z-]+)`, releasedManual(t))...)
	inProduct(t, func(_ string, node ast.Node) bool {
		if text, ok := literal(node); ok {
			spelt = append(spelt, text)
		}
		return true
	})
	keeps(t, "name", documented, spelt)
}

// shapeOf lists the fields of a JSON value with their types, and the values by which a program picks an item.
func shapeOf(path string, value any) (shape []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			shape = append(shape, shapeOf(path+"."+name, value[name])...)
		}
	case []any:
		for _, item := range value {
			// A list of sentences may have fewer now.
			if _, isText := item.(string); !isText {
				shape = append(shape, shapeOf(path+"[]", item)...)
			}
		}
	case string:
		if slices.Contains([]string{".name", ".id", ".kind", ".phase", ".state", ".status", ".severity", ".verdict"}, filepath.Ext(path)) {
			shape = append(shape, path+"="+value)
		}
	}
	return append(shape, fmt.Sprintf("%s %T", path, value))
}

// answersAlike runs both plugins, and compares their exit codes and their JSON.
func answersAlike(t *testing.T, what, line string) {
	t.Helper()
	old, now := released(t, line+" -o json"), run(t, line+" -o json")
	answer := func(p *harness.Process) []string {
		_ = p.Wait()
		if p.Out() == "" {
			t.Errorf("%v printed no result: %s", p.Args[1:], p.Said())
			return nil
		}
		return append(shapeOf("", harness.Decode[any](t, p.Out())), fmt.Sprint("exits with ", p.ProcessState.ExitCode()))
	}
	keeps(t, what, answer(old), answer(now))
}

func TestReportsAndPlansAnswerAsTheReleaseDid(t *testing.T) {
	secret := secretWith(t, `{"ignition":{"version":"3.2.0","config":{"merge":[{"source":"https://api-int:22623/config/worker"}]}}}`)
	broken := capture(t, rolling(degraded("worker-1", `content mismatch for file "/etc/chrony.conf"`), cordoned("worker-0", 0))...)
	rolled := capture(t, rolloutRecord(`{"revision":1,"verb":"start","phase":"failed","pools":[{"name":"worker"}],
		"nodes":[{"name":"worker-0","pool":"worker","state":"failed"}]}`))
	lost, _ := without(t, workerConfig)
	for line, cluster := range map[string]string{
		"status --all": broken, "status": healthy, "doctor": broken, "doctor pool/worker": healthy, "version": healthy,
		"diff pool/worker pool/master": healthy, "diff pool/worker": healthy, "show pool/worker": healthy, "blame pool/worker": healthy,
		"restore-rendered --dry-run --show-secrets": lost, "pool user-data infra --dry-run --offline " + secret: healthy,
		"reset node/worker-1 --dry-run": healthy, "reset pool/master --dry-run": healthy, "reset --requested --dry-run": healthy,
		"rollout start --dry-run -f " + vector("new-file"): healthy, "rollout restart pool/worker --dry-run": healthy,
		"rollout history": rolled, "rollout status": rolled,
		"pool pause worker --dry-run": healthy, "pool unpause worker --dry-run": healthy, "pool create new --dry-run --offline " + secret: healthy,
		"pool add-node infra worker-0 --dry-run": healthy, "pool delete infra --dry-run": healthy, "prune --dry-run": healthy, "protect --dry-run": healthy,
	} {
		what, _, _ := strings.Cut(line, " /")
		answersAlike(t, what, line+" --offline "+cluster)
	}
	changes, _ := filepath.Glob(harness.Release(t, "test", "fixtures", "vectors", "preview", "*.yaml"))
	for _, change := range changes {
		answersAlike(t, "preview "+filepath.Base(change), "preview --offline "+healthy+" -f "+change)
	}
}

// The refusal of an unknown check lists those that can be skipped.
func TestTheChecksThatTheReleaseCouldSkipCanBeSkipped(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for _, line := range []string{
		"reset node/worker-1", "reset --host 127.0.0.1", "restore-rendered", "prune", "protect", "rollout start pool/worker", "rollout restart pool/worker",
		"rollout undo", "rollout resume",
		"pool create new", "pool user-data infra", "pool add-node infra worker-0", "pool remove-node infra worker-0", "pool delete infra",
		"pool migrate --from a --to b",
		"pool pause worker", "pool unpause worker", "drift node/worker-1 --repair", "drift node/worker-1 --adopt /etc/a",
	} {
		source := "--offline " + healthy
		if strings.HasPrefix(line, "drift") {
			source = "--server " + server.URL
		} else if strings.Contains(line, "--host") {
			source = ""
		}
		skippable := func(start func(*testing.T, string, ...string) *harness.Process) []string {
			said := start(t, line+" --dry-run --skip-check=x "+source).Fails().Said()
			return matches(`([a-z-]+)`, strings.Join(matches(`is not a check(.*)`, said), ""))
		}
		keeps(t, line+" skips", skippable(released), skippable(run))
	}
}
