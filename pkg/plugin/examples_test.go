package plugin

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

var commandLine = regexp.MustCompile(`(?m)^\s*(?:oc|kubectl) mco ([^|>\n]*)`)

// linesParse demands that each of our command lines in a text names a command, and only flags that it has.
func linesParse(t *testing.T, where, text string) (count int) {
	t.Helper()
	for _, match := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", ""), -1) {
		words, err := shlex.Split(match[1])
		cmd, rest, findErr := newRoot(t).Find(words)
		if err = cmp.Or(err, findErr, cmd.ParseFlags(rest)); err != nil || cmd.HasSubCommands() {
			t.Errorf("%s: %q is no command: %v", where, match[1], err)
		}
		count++
	}
	return count
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, cmd := range visible(newRoot(t)) {
		if linesParse(t, cmd.CommandPath(), cmd.Example) == 0 {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

func TestTheManualsCommandsParseAndItsLinksLead(t *testing.T) {
	pages, _ := filepath.Glob(fixtures.Checkout("docs", "*.md"))
	runbooks, _ := filepath.Glob(fixtures.Checkout("docs", "*", "*.md"))
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	for _, page := range slices.Concat(pages, runbooks, []string{fixtures.Checkout("README.md"), fixtures.Checkout("CHANGELOG.md")}) {
		text, _ := os.ReadFile(page)
		linesParse(t, page, string(text))
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))))
			anchors := []string{""}
			for _, title := range heading.FindAllStringSubmatch(string(target), -1) {
				anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			if err != nil || !slices.Contains(anchors, match[2]) {
				t.Errorf("%s: %s leads nowhere", page, match[0])
			}
		}
	}
}
