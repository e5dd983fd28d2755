//go:build unix

package harness

import (
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

// Runbook follows a page of docs/runbooks, one block of commands at a time.
type Runbook struct {
	c Cluster
	// Dir is where the commands run.
	Dir    string
	blocks [][]string
}

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// exitCode is how a runbook says that a command is expected to find something.
	exitCode = regexp.MustCompile(`#.*exits with (\d)`)
	asks     = regexp.MustCompile(`^oc mco (reset|restore-rendered|pool (migrate|unpause)|rollout (start|undo)|drift .*--repair)`)
)

// Runbook demands that the test gets through every block. The pairs replace text in the commands, such as a long wait.
func (c Cluster) Runbook(name string, pairs ...string) *Runbook {
	c.T.Helper()
	page, err := os.ReadFile(fixtures.Checkout("docs", "runbooks", name+".md"))
	Must(c.T, err)
	r := &Runbook{c: c, Dir: c.T.TempDir(), blocks: shellBlock.FindAllStringSubmatch(strings.NewReplacer(append(pairs, "\\\n",
		"")...).Replace(string(page)), -1)}
	c.T.Cleanup(func() { Equal(c.T, "blocks of "+name+" that were not run", len(r.blocks), 0) })
	return r
}

// Next runs a block, agrees to what it asks, and demands each of the texts somewhere in what it says.
func (r *Runbook) Next(texts ...string) {
	r.c.T.Helper()
	said := ""
	for line := range strings.Lines(r.blocks[0][1]) {
		command, _, _ := strings.Cut(strings.TrimSpace(line), " #")
		if asks.MatchString(command) {
			command += " --yes"
		}
		code := 0
		if match := exitCode.FindStringSubmatch(line); match != nil {
			code, _ = strconv.Atoi(match[1])
		}
		said += r.c.typedIn(r.Dir, command).Exits(code).Said()
	}
	r.blocks = r.blocks[1:]
	for _, text := range texts {
		if !strings.Contains(said, text) {
			r.c.T.Fatalf("no %q in:\n%s", text, said)
		}
	}
}
