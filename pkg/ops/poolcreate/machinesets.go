package poolcreate

import (
	"context"
	"fmt"
	"net"
	"net/url"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

func (w *workflow) planSets(ctx context.Context, s *mco.Snapshot, sources []*unstructured.Unstructured) (copies []*unstructured.Unstructured, err error) {
	if w.result.MachineSets, err = machineapi.CopyNames(w.Pool, sources); err != nil {
		return nil, err
	}
	// MachineSets that share a secret share its copy.
	secrets, copyOf := make([]string, len(sources)), map[string]string{}
	for i, set := range sources {
		source, err := w.cluster.UserDataOf(ctx, set)
		if err != nil {
			return nil, err
		} else if source == nil {
			return nil, fmt.Errorf("the user-data secret of machineset/%s was not found; offline, add the output of %s",
				set.GetName(), w.Advice().Kube("get secrets -n {name} -o yaml", cluster.MachineNamespace))
		}
		key := source.Namespace + "/" + source.Name
		if copyOf[key] == "" {
			copyOf[key] = w.result.MachineSets[i] + "-user-data"
			if i == 0 {
				copyOf[key] = w.Pool + "-user-data"
			}
			if err := w.planSecret(ctx, source, copyOf[key]); err != nil {
				return nil, err
			}
		}
		secrets[i] = copyOf[key]
	}
	for i, source := range sources {
		set, err := w.planSet(ctx, s, source, w.result.MachineSets[i], secrets[i])
		if err != nil {
			return nil, err
		}
		copies = append(copies, set)
	}
	if w.Replicas > 0 {
		w.Warnf("%s will be started, which your provider bills.", mco.Count(w.Replicas*len(sources), "machine"))
	}
	return copies, nil
}

func (w *workflow) planSecret(ctx context.Context, source *corev1.Secret, name string) error {
	secret, err := machineapi.CopySecret(source, name, w.Pool)
	if err != nil {
		return err
	}
	w.result.UserData = secret.Pointer.Bytes()
	w.Warnings = append(w.Warnings, secret.Warnings(w.Advice(), w.cluster.Now())...)
	preflight.Run(ctx, w, userData{source, w.Replicas, w.cluster.Now(), w.Advice()})
	_, err = add(ctx, w, cluster.Secrets, secret.Secret, func(existing *corev1.Secret) string {
		existing.Data = machineapi.SecretData(existing)
		return machineapi.SecretDifference(existing, secret.Secret)
	})
	return err
}

func (w *workflow) planSet(ctx context.Context, s *mco.Snapshot, source *unstructured.Unstructured, name, secret string) (*unstructured.Unstructured, error) {
	set, warnings, err := w.copyOf(source, name, secret, s.Pools)
	if err != nil {
		return nil, err
	}
	w.Warnings = append(w.Warnings, warnings...)
	// If this cannot be read, the check says so.
	enrolment, _ := w.cluster.Enrolment(ctx, s, set)
	if key := enrolment.LeavingLabel(set); key != "" {
		unstructured.RemoveNestedField(set.Object, "metadata", "labels", key)
		w.Warnf("machineset/%s does not get the label %s, since boot image management would then replace its user-data. So its boot image is not updated.",
			name, key)
	}
	preflight.Run(ctx, w, preflight.Boot{Cluster: w.cluster, Snapshot: s, Set: set, Secret: secret})
	// It may have been scaled since, and the provider's webhook fills in defaults.
	_, err = add(ctx, w, cluster.MachineSets, set, func(existing *unstructured.Unstructured) string {
		template := func(set *unstructured.Unstructured) any {
			value, _, _ := unstructured.NestedFieldCopy(set.Object, "spec", "template", "spec")
			return mco.WithoutBlanks(value)
		}
		return unless(equality.Semantic.DeepDerivative(template(set), template(existing)), "has another template")
	})
	return set, err
}

// copyOf makes a MachineSet like the source, whose nodes join the new pool and no other.
func (o Options) copyOf(source *unstructured.Unstructured, name, secret string, pools []*mco.Pool) (_ *unstructured.Unstructured, warnings []string, _ error) {
	nodeLabels := labels.Merge(machineapi.TemplateLabels(source), labels.Set{mco.RoleLabel(o.Pool): ""})
	for _, other := range pools {
		selects := mco.Selects(other.Spec.NodeSelector, labels.Merge(machineapi.NodeLabels(source), nodeLabels))
		if !selects || other.Name == o.Pool || other.Name == mco.WorkerPool {
			continue
		}
		leaving := mco.LeavingLabels(other, nodeLabels)
		if len(leaving) == 0 || !mco.Custom(other) || other.Name == mco.ArbiterPool {
			return nil, nil, fmt.Errorf("the nodes of a copy of machineset/%s would be in pool/%s too, and a node can have one pool; copy another MachineSet",
				source.GetName(), other.Name)
		}
		for _, key := range leaving {
			delete(nodeLabels, key)
		}
		warnings = append(warnings, fmt.Sprintf("machineset/%s is for pool/%s. Its copy loses the label %s, and gets none of that pool's own configs.",
			source.GetName(), other.Name, mco.ListNames(leaving)))
	}
	set, err := machineapi.Clone(source, machineapi.Copy{
		Name: name, Secret: secret, Replicas: int64(o.Replicas), NodeLabels: nodeLabels, Taints: o.Taints, Size: o.size(),
	})
	if err != nil {
		return nil, nil, fmt.Errorf("machineset/%s cannot be copied: %w", source.GetName(), err)
	}
	if machineapi.PlatformOf(set).Name == "bare metal" {
		warnings = append(warnings, fmt.Sprintf("machineset/%s picks its hosts as machineset/%s does, so it needs free ones that match.",
			name, source.GetName()))
	}
	return set, warnings, nil
}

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
