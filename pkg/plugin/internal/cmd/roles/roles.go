// Package roles is the command oc mco roles.
package roles

import (
	"cmp"

	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "roles"
	c.Short = "Print the RBAC roles that the plugin needs"
	c.Long = `There are three ClusterRoles. Bind each together with the Roles of the same name.
oc-mco-look is enough for the reports, and can neither write nor exec.
oc-mco-change adds the changes that go through the API. oc-mco-node-access adds
access to the disks of nodes. Each of those two gives root on every node, and a
reset or a repair needs both.`
	c.Example = `
oc mco roles | oc apply -f -
oc create clusterrolebinding on-call-looks --clusterrole oc-mco-look --group on-call
oc create rolebinding on-call-looks -n oc-mco --role oc-mco-look --group on-call
oc create rolebinding on-call-looks -n openshift-machine-config-operator --role oc-mco-look --group on-call`
	c.Run = func() error {
		objects, err := deploy.Roles()
		if err != nil {
			return err
		}
		c.Format = cmp.Or(c.Format, "yaml")
		return c.PrintObjects(objects)
	}
}
