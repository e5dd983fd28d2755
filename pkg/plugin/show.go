package plugin

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/pkg/ops/show"
)

func (a *app) showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show CONFIG [PATH]",
		Short: "List what a MachineConfig sets, or print one of its files",
		Long: `List what a MachineConfig sets or, given a PATH, print that file, unit or
drop-in decoded. CONFIG is a file, a config's name or the start of its hash,
pool/NAME for that pool's target, or node/NAME for the config that it is on.`,
		Example: a.examples(`
# All that workers get
oc mco show pool/worker

# One file, and one unit
oc mco show pool/worker /etc/chrony.conf
oc mco show node/worker-1 kubelet.service`),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args = joinTypes(args); len(args) == 0 || len(args) > 2 {
			return misuse(cmd, errors.New("name a config, and at most one path in it"))
		}
		args = append(args, "")
		result, err := show.Run(cmd.Context(), a.cluster, show.Options{Config: args[0], Path: args[1], Stdin: a.streams.In, ShowSecrets: a.showSecrets})
		if err != nil {
			return err
		} else if a.output != "" {
			return printReport(a, result)
		}
		if a.warn(result.Warnings...); args[1] != "" {
			return a.printContents(result.Items[0])
		}
		return a.print(listItems(a.newPage(), result))
	}
	return cmd
}

// printContents is byte-exact off a terminal, so that the file can be saved.
func (a *app) printContents(item show.Item) error {
	contents := item.Text + string(item.Data)
	if item.Masked {
		a.warn("secrets in " + item.Name + " are masked; add --show-secrets for the real file")
	} else if contents == "" && len(item.Details) > 0 {
		a.warn(item.Name + " has no contents here: " + strings.Join(item.Details, ", "))
	}
	if terminalOf(a.streams.Out) != nil && contents != "" {
		if len(item.Data) > 0 {
			return fmt.Errorf("%s is binary (%s); redirect the output to a file", item.Name, mco.Count(item.Size, "byte"))
		}
		contents = strings.TrimSuffix(printable(contents), "\n") + "\n"
	}
	_, err := io.WriteString(a.streams.Out, contents)
	return err
}

func listItems(p *page, result *show.Result) *page {
	p.line(color.Bold, "%s", result.Name)
	items := table{header: []string{"KIND", "BYTES", "NAME"}}
	for _, item := range result.Items {
		if item.Kind == diff.Setting {
			p.paragraph(plain, item.Name+": ", strings.ReplaceAll(strings.TrimSpace(item.Text), "\n", ", "))
			continue
		}
		name := item.Name
		if len(item.Details) > 0 {
			name += " (" + strings.Join(item.Details, ", ") + ")"
		}
		items.add(plain, item.Kind, fmt.Sprint(item.Size), name)
	}
	if len(items.rows) > 0 {
		p.blank()
		p.table(items)
	} else if len(result.Items)+len(result.Warnings) == 0 {
		p.line(plain, "It sets nothing.")
	}
	return p
}
