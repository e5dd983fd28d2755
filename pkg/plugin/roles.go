package plugin

import (
	"cmp"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/unattended"
)

func (a *app) rolesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "roles", Short: "Print three ClusterRoles: to look, to change, and to reach nodes", Args: noArguments,
		Long: `Print three ClusterRoles. oc-mco-look is for the reports, and can neither write
nor exec. oc-mco-change adds the changes that go through the API.
oc-mco-node-access adds what reaches a node's disk. Each of those two amounts to
root on every node; a reset or a repair needs both.`,
		Example: a.examples(`
oc mco roles | oc apply -f -
oc create clusterrolebinding on-call-looks --clusterrole oc-mco-look --group on-call`),
		RunE: func(*cobra.Command, []string) error {
			var documents []json.RawMessage
			for _, role := range unattended.Roles() {
				document, err := cluster.Document(role)
				if documents = append(documents, document); err != nil {
					return err
				}
			}
			a.output = cmp.Or(a.output, "yaml")
			return a.printObjects(documents)
		},
	}
}
