// Package setup is the command oc mco setup.
package setup

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "setup [--dir FOLDER]"
	c.Short = "Link the plugin under the names that oc, kubectl and their completion look for"
	c.Long = `The names are oc-mco, kubectl-mco, oc_complete-mco and kubectl_complete-mco. With
the last two, oc and kubectl can complete its commands and flags, and the names
of nodes, pools and configs. No other program is replaced.`
	c.Example = `
# After installing with krew
oc mco setup

# After go install, or after unpacking an archive
oc-mco setup --dir ~/.local/bin`
	dir := c.Flags.String("dir", "", "A `folder` on PATH (default: the plugin's own)")
	c.Run = func() error {
		program, err := findProgram(c.Program)
		if err != nil {
			return err
		}
		folder, err := filepath.Abs(cmp.Or(*dir, filepath.Dir(program)))
		if err != nil {
			return err
		}
		made, err := makeLinks(program, folder)
		if err == nil && !onPath(folder) {
			c.Tell("warning: add " + folder + " to PATH, where oc and kubectl look for plugins")
		}
		return cli.Output[Result]{View: view}.Print(c.Env, &Result{Linked: append([]string{}, made...)}, err)
	}
}

func view(p *printer.Page, result *Result) {
	for _, path := range result.Linked {
		p.Linef("linked %s", path)
	}
	p.Linef("oc and kubectl can find the plugin. They complete it if their own completion is loaded; see %s.", advice.Local("oc completion --help"))
}

// Result is what setup did.
type Result struct {
	// Linked has the paths of the links that had to be made.
	Linked []string `json:"linked"`
}

// names has the plugin and its completion helper, for each client.
var names = []string{"oc-mco", "kubectl-mco", "oc_complete-mco", "kubectl_complete-mco"}

// IsCompletionHelper reports whether a program was started under the name of a completion helper.
func IsCompletionHelper(program string) bool {
	return strings.Contains(filepath.Base(program), "_complete-")
}

// findProgram finds the running plugin. It keeps the path that it was started by,
// since krew's link outlives an upgrade and its target does not.
func findProgram(started string) (string, error) {
	self, err := os.Executable()
	candidates := []string{started}
	if filepath.Base(started) == started {
		candidates = nil
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			candidates = append(candidates, filepath.Join(dir, started))
		}
	}
	if i := slices.IndexFunc(candidates, func(path string) bool { return sameFile(path, self) }); i >= 0 {
		return filepath.Abs(candidates[i])
	}
	return self, err
}

// makeLinks gives the program all names in dir, and returns those that it had to make. It replaces nothing but an older oc-mco.
func makeLinks(program, dir string) (made []string, err error) {
	var missing []string
	for _, name := range names {
		path := filepath.Join(dir, name)
		if runtime.GOOS == "windows" {
			path += ".exe"
		}
		if sameFile(path, program) {
			continue
		} else if _, err := os.Stat(path); err == nil && !isPlugin(path) {
			return nil, fmt.Errorf("%s is another program; move it away, or choose another folder with --dir", path)
		}
		missing = append(missing, path)
	}
	for _, path := range missing {
		if err := link(program, path); err != nil {
			return made, fmt.Errorf("%w; choose a folder on PATH that you may write to, with --dir", err)
		}
		made = append(made, path)
	}
	return made, nil
}

func link(program, path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target := program
	if filepath.Dir(program) == filepath.Dir(path) {
		target = filepath.Base(program)
	}
	err := os.Symlink(target, path)
	if err != nil && runtime.GOOS == "windows" {
		// There, only some users may make a symbolic link.
		return os.Link(program, path)
	}
	return err
}

// onPath reports whether the clients would look in dir.
func onPath(dir string) bool {
	return slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool { return sameFile(entry, dir) })
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func isPlugin(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && strings.HasSuffix(info.Path, "/cmd/oc-mco")
}
