//go:build linux

package agent

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const consoleUsage = `openshift-node-reset puts a rendered config back on this node, and starts CRI-O and the kubelet.

  sudo /usr/local/bin/openshift-node-reset           list the configs that the node holds
  sudo /usr/local/bin/openshift-node-reset CONFIG    apply one, by its number or name

`

// console is openshift-node-reset, for an admin who has nothing but the node.
type console struct {
	host
	in  io.Reader
	out io.Writer

	yes, dryRun bool
	file, node  string
	skipped     []string
}

func (c *console) say(format string, args ...any) {
	fmt.Fprintln(c.out, withoutControls(fmt.Sprintf(format, args...)))
}

func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return '?'
		}
		return r
	}, text)
}

func (c *console) run(args []string) error {
	flags := pflag.NewFlagSet("openshift-node-reset", pflag.ContinueOnError)
	flags.BoolVarP(&c.yes, "yes", "y", false, "Do not ask for confirmation")
	flags.BoolVar(&c.dryRun, "dry-run", false, "Only show the plan")
	flags.StringVar(&c.file, "from-file", "", "Apply the rendered MachineConfig in this JSON or YAML file")
	flags.StringVar(&c.node, "node", "", "The name of this machine's Node, if it is not that of the kubelet's certificate or the host")
	flags.StringSliceVar(&c.skipped, "skip-check", nil, "Skip one of these checks: "+strings.Join(ondisk.RescueSkippable, ", "))
	flags.Usage = func() { fmt.Fprint(c.out, consoleUsage+flags.FlagUsages()) }
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		return nil
	case err != nil:
		return fmt.Errorf("%w; see --help", err)
	case flags.NArg() > 1 || (flags.NArg() == 1 && c.file != ""):
		return errors.New("name one config, or pass --from-file")
	case slices.ContainsFunc(c.skipped, func(name string) bool { return !slices.Contains(ondisk.RescueSkippable, name) }):
		return errors.New("--skip-check takes " + strings.Join(ondisk.RescueSkippable, ", "))
	case os.Geteuid() != 0:
		return fmt.Errorf("it needs root; start with %s", ondisk.ConsoleCommand)
	}
	files := map[string][]byte{}
	for _, path := range ondisk.RescuePaths {
		if file, err := c.read(path); err != nil {
			return err
		} else if file != nil {
			files[path] = file.Data
		}
	}
	rescue, copies := ondisk.NewRescue(files)
	if flags.NArg() == 0 && c.file == "" {
		c.list(copies)
		return nil
	}
	chosen, err := c.choose(copies, flags.Arg(0))
	if err != nil {
		return err
	}
	c.say("Reset this node to %s", chosen)
	rescue.Target = chosen.Rendered
	rescue.Disk = readDisk(rescue.Entries())
	return c.rescue(rescue)
}

func (c *console) list(copies []ondisk.Copy) {
	if len(copies) == 0 {
		c.say("This node holds no config. Bring one, and pass it with --from-file.")
		return
	}
	c.say("This node holds:")
	for i, held := range copies {
		c.say("  %d  %s", i+1, held)
	}
	c.say("Apply one with %s", advice.Local("sudo {path} NUMBER", ondisk.ConsoleCommandPath))
}

func (c *console) choose(copies []ondisk.Copy, word string) (chosen ondisk.Copy, err error) {
	number, _ := strconv.Atoi(word)
	switch {
	case c.file != "":
		chosen, err = readCopy(c.file)
	case number >= 1 && number <= len(copies):
		chosen = copies[number-1]
	default:
		if chosen, err = ondisk.CopyNamed(copies, word); err != nil {
			err = fmt.Errorf("%w; run the command with no argument to list the configs", err)
		}
	}
	if err == nil && chosen.Problem != nil {
		err = errors.New(chosen.String())
	}
	return chosen, err
}

func readCopy(name string) (ondisk.Copy, error) {
	file, err := os.Open(name)
	if err != nil {
		return ondisk.Copy{}, err
	}
	defer file.Close()
	const limit = 64 << 20
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if data = bytes.TrimPrefix(data, []byte("\ufeff")); err == nil && len(data) > limit {
		err = errors.New("it is over the limit of 64 MiB")
	} else if err == nil && !json.Valid(data) {
		data, err = yaml.YAMLToJSON(data)
	}
	if err != nil {
		return ondisk.Copy{}, fmt.Errorf("reading %s: %w", name, err)
	}
	return ondisk.ParseCopy(name, data), nil
}

// confirm is false without a terminal.
func (c *console) confirm(question string) bool {
	if file, isFile := c.in.(*os.File); !isFile || !term.IsTerminal(int(file.Fd())) {
		return false
	}
	fmt.Fprint(c.out, withoutControls(question), " [y/N] ")
	answer, _ := bufio.NewReader(c.in).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// readDisk is for the console what an inspection is for the plugin.
func readDisk(entries []ondisk.Entry) ondisk.Disk {
	disk := ondisk.NewDisk()
	_, err := os.Lstat(ondisk.CorosyncConfigPath)
	disk.Pacemaker = err == nil
	for _, unit := range ondisk.VitalUnits {
		disk.Units[unit] = enablement(unit)
	}
	for _, entry := range entries {
		if _, asked := disk.Units[entry.Unit]; entry.Unit != "" && !asked {
			disk.Units[entry.Unit] = enablement(entry.Unit)
		}
		if state, exists := fileState(entry.Path); exists {
			disk.Files[entry.Path] = state
		}
	}
	for _, name := range matches(ondisk.UnitGlobs) {
		if state, exists := fileState(name); exists && !state.Mode.IsDir() {
			disk.Files[name] = state
		}
	}
	for _, name := range matches(ondisk.DependencyGlobs) {
		if state, exists := fileState(name); exists && state.Mode.Type() != fs.ModeSymlink {
			disk.Files[name] = state
		}
	}
	for _, name := range matches(ondisk.PresetGlobs) {
		if text, err := os.ReadFile(name); err == nil {
			disk.Presets[name] = string(text)
		}
	}
	return disk
}

func matches(globs []string) (names []string) {
	for _, glob := range globs {
		found, _ := filepath.Glob(glob)
		names = append(names, found...)
	}
	return names
}

func fileState(name string) (state ondisk.FileState, exists bool) {
	info, err := os.Lstat(name)
	if err != nil {
		return state, false
	}
	state.Mode = info.Mode()
	if state.Resolved, _ = filepath.EvalSymlinks(name); info.Mode().IsRegular() {
		contents, _ := os.ReadFile(name)
		state.Checksum = ondisk.Checksum(contents)
	} else if info.Mode()&(fs.ModeDir|fs.ModeSymlink) == 0 {
		state.Mode = fs.ModeIrregular
	}
	return state, true
}
