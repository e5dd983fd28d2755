package plugin

import (
	"cmp"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/links"
)

func (a *app) setupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "setup [--dir FOLDER]", Short: "Link the plugin under the names that oc, kubectl and their completion look for", Args: noArguments,
		Long: `Link the plugin as oc-mco and kubectl-mco, and as oc_complete-mco and
kubectl_complete-mco, through which the clients complete its commands and flags,
and the names of nodes, pools and configs. It replaces no other program.`,
		Example: a.examples(`
# After krew
oc mco setup

# After go install, or from an archive
oc-mco setup --dir ~/.local/bin`),
	}
	dir := cmd.Flags().String("dir", "", "A `folder` on PATH (default: the plugin's own)")
	cmd.RunE = func(*cobra.Command, []string) error {
		program, err := links.Program(a.program)
		if err != nil {
			return err
		}
		folder, err := filepath.Abs(cmp.Or(*dir, filepath.Dir(program)))
		if err != nil {
			return err
		}
		made, err := links.Make(program, folder)
		if err != nil {
			return err
		} else if !links.OnPath(folder) {
			a.warn("add " + folder + " to PATH, where oc and kubectl look for plugins")
		}
		return printChange(a, map[string][]string{"linked": append([]string{}, made...)}, false, func() {
			for _, path := range made {
				a.printf("linked %s", path)
			}
			a.printf("oc and kubectl find the plugin, and complete it wherever their own completion is loaded (see %s).", advice.Local("oc completion --help"))
		})
	}
	return cmd
}
