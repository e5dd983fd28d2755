package poolcreate

import (
	"context"
	"fmt"
	"net"
	"net/url"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// planPointer is for machines that no MachineSet makes.
func (w *workflow) planPointer(ctx context.Context, infrastructure *configv1.Infrastructure) error {
	w.Notef("Machines that boot from the pointer config need the label %s, which %s sets.",
		mco.RoleLabel(w.Pool), w.Advice().MCO("pool add-node {name} NODE", w.Pool))
	for _, name := range machineapi.WorkerSecrets {
		if source, err := w.cluster.UserData(ctx, cluster.MachineNamespace, name); err != nil {
			return err
		} else if machineapi.PoolAskedFor(source) != "" {
			return w.planSecret(ctx, source, w.Pool+"-user-data")
		}
	}
	server, authority := w.configServer(ctx, infrastructure)
	if server == "" || len(authority) == 0 {
		return fmt.Errorf("there is no worker user-data to copy, nor an Infrastructure and a ControllerConfig to make it from; "+
			"offline, add the output of %s", w.Advice().Kube("get infrastructure,controllerconfig -o yaml"))
	}
	pointer, err := ignition.NewPointer("https://"+net.JoinHostPort(server, "22623")+"/config/"+w.Pool, authority)
	if err == nil {
		w.result.UserData = pointer.Bytes()
		w.Notef("There is no user-data to copy, so the pointer config is a new one, with the URL %s.", pointer.URL())
	}
	return err
}

// configServer prefers the address of an on-premises cluster, whose new machines cannot resolve the name yet.
func (w *workflow) configServer(ctx context.Context, infrastructure *configv1.Infrastructure) (host string, authority []byte) {
	if infrastructure == nil {
		return "", nil
	}
	if internal, err := url.Parse(infrastructure.Status.APIServerInternalURL); err == nil {
		host = internal.Hostname()
	}
	if addresses := internalAddresses(infrastructure.Status.PlatformStatus); len(addresses) > 0 {
		host = addresses[0]
	}
	if bundle, err := cluster.Get[corev1.ConfigMap](ctx, w.cluster, cluster.ConfigMaps, cluster.OperatorNamespace, "machine-config-server-ca"); err == nil {
		return host, []byte(bundle.Data["ca-bundle.crt"])
	}
	if controller, err := cluster.Get[mcfgv1.ControllerConfig](ctx, w.cluster, cluster.ControllerConfigs, "", "machine-config-controller"); err == nil {
		return host, controller.Spec.RootCAData
	}
	return host, nil
}

func internalAddresses(status *configv1.PlatformStatus) []string {
	switch {
	case status == nil:
	case status.BareMetal != nil:
		return status.BareMetal.APIServerInternalIPs
	case status.OpenStack != nil:
		return status.OpenStack.APIServerInternalIPs
	case status.VSphere != nil:
		return status.VSphere.APIServerInternalIPs
	case status.Nutanix != nil:
		return status.Nutanix.APIServerInternalIPs
	}
	return nil
}
