package plugin

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/deploy"
)

func (a *app) rolesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "roles", Short: "Print the roles: to look, to change, and to reach nodes", Args: noArguments,
		Long: `Print three ClusterRoles, and the namespace and Roles that go with them.
oc-mco-look is for the reports, and can neither write nor exec. oc-mco-change
adds the changes that go through the API. oc-mco-node-access adds what reaches a
node's disk. Each of those two amounts to root on every node; a reset or a
repair needs both. Bind a ClusterRole together with each Role of its name.`,
		Example: a.examples(`
oc mco roles | oc apply -f -
oc create clusterrolebinding on-call-looks --clusterrole oc-mco-look --group on-call
oc create rolebinding on-call-looks -n oc-mco --role oc-mco-look --group on-call`),
		RunE: func(*cobra.Command, []string) error {
			documents, err := deploy.Roles()
			if err != nil {
				return err
			}
			a.output = cmp.Or(a.output, "yaml")
			return a.printObjects(documents)
		},
	}
}
