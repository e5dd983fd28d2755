package poolcreate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

func (w *workflow) readSets(ctx context.Context) (sets []*unstructured.Unstructured, err error) {
	for _, name := range w.FromMachineSets {
		set, err := w.cluster.MachineSet(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("%w; without --from-machineset, this makes the pool and prints the pointer config to boot from", err)
		}
		sets = append(sets, set)
	}
	return sets, nil
}

// checkAuthority is about the sources, since a copy would have their spec.
func (w *workflow) checkAuthority(sets []*unstructured.Unstructured) bool {
	var problems []error
	for _, set := range sets {
		problems = append(problems, machineapi.SetAuthority(set))
	}
	return len(sets) == 0 || w.Check(machineapi.AuthorityCheck, errors.Join(problems...))
}

// leaveEnrolment takes from a copy the label by which boot image management would select it, if there is one.
func (w *workflow) leaveEnrolment(ctx context.Context, set *unstructured.Unstructured, secret string) error {
	enrolment, err := w.cluster.Enrolment(ctx, w.snapshot, set)
	if err != nil {
		return err
	}
	if key := enrolment.LeavingLabel(set); key != "" {
		unstructured.RemoveNestedField(set.Object, "metadata", "labels", key)
		w.Warnf("machineset/%s does not get the label %s, since boot image management would then replace its user-data. So its boot image is not updated.", set.GetName(), key)
	}
	return enrolment.Problem(w.Advice(), set, secret)
}

func (w *workflow) planSets(ctx context.Context, sets []*unstructured.Unstructured) error {
	names, err := machineapi.CopyNames(w.Pool, sets)
	if err != nil {
		return err
	}
	// MachineSets that share a secret share its copy.
	copies := map[string]string{}
	secrets := make([]string, len(sets))
	for i, set := range sets {
		source, err := w.cluster.UserDataOf(ctx, set)
		if err != nil {
			return err
		} else if source == nil {
			return fmt.Errorf("the user-data secret of machineset/%s was not found; offline, add the output of %s",
				set.GetName(), w.Advice().Kube("get secrets -n {name} -o yaml", cluster.MachineNamespace))
		}
		key := source.Namespace + "/" + source.Name
		if copies[key] == "" {
			if copies[key] = names[i] + "-user-data"; i == 0 {
				copies[key] = w.Pool + "-user-data"
			}
			if err := w.planSecret(ctx, source, copies[key]); err != nil {
				return err
			}
		}
		secrets[i] = copies[key]
	}
	for i, set := range sets {
		if err := w.planSet(ctx, set, names[i], secrets[i]); err != nil {
			return err
		}
	}
	if w.result.MachineSets = names; w.Replicas > 0 {
		w.Warnf("%s will be started, which your provider bills.", mco.Count(w.Replicas*len(sets), "machine"))
	}
	return nil
}

func (w *workflow) planSecret(ctx context.Context, source *corev1.Secret, name string) error {
	secret, pointer, err := machineapi.CopySecret(source, name, w.Pool)
	if err != nil {
		return fmt.Errorf("secret %s/%s cannot be copied: %w", source.Namespace, source.Name, err)
	}
	w.result.UserData, w.Warnings = pointer.Bytes(), append(w.Warnings, machineapi.TrustWarnings(w.Advice(), source.Namespace, pointer, w.cluster.Now())...)
	// A copy that nothing boots from yet gets the new CA with every other secret.
	if err := machineapi.Distrust(w.Advice(), source, w.cluster.Now()); err != nil && w.Replicas > 0 {
		w.Check("user-data", err)
	}
	if source.Annotations[machineapi.IncludedKey] != "" {
		w.Warnf("What --include added to secret/%s is left out.", source.Name)
	}
	_, err = add(ctx, w, cluster.Secrets, secret, func(existing *corev1.Secret) string {
		existing.Data = machineapi.SecretData(existing)
		return machineapi.SecretDifference(existing, secret)
	})
	return err
}

func (w *workflow) planSet(ctx context.Context, source *unstructured.Unstructured, name, secret string) error {
	own, _, _ := unstructured.NestedNullCoercingStringMap(source.Object, machineapi.NodeLabelsPath...)
	nodeLabels := labels.Merge(own, labels.Set{mco.RoleLabel(w.Pool): ""})
	for _, other := range w.snapshot.Pools {
		if other.Name != w.Pool && other.Name != mco.WorkerPool && mco.Selects(other.Spec.NodeSelector, labels.Merge(machineapi.NodeLabels(source), nodeLabels)) {
			leaving := mco.LeavingLabels(other, nodeLabels)
			if len(leaving) == 0 || !mco.Custom(other) || other.Name == mco.ArbiterPool {
				return fmt.Errorf("the nodes of a copy of machineset/%s would be in pool/%s too, and a node can have one pool; copy another", source.GetName(), other.Name)
			}
			for _, key := range leaving {
				delete(nodeLabels, key)
			}
			w.Warnf("machineset/%s is for pool/%s. Its copy loses the label %s, and gets none of that pool's own configs.", source.GetName(), other.Name, mco.ListNames(leaving))
		}
	}
	set, err := machineapi.Clone(source, machineapi.Copy{Name: name, Secret: secret, Replicas: int64(w.Replicas), NodeLabels: nodeLabels, Taints: w.Taints, Size: w.size()})
	if err != nil {
		return fmt.Errorf("machineset/%s cannot be copied: %w", source.GetName(), err)
	}
	w.Check(machineapi.ManagedBootImagesCheck, w.leaveEnrolment(ctx, set, secret))
	w.copies = append(w.copies, set)
	if machineapi.PlatformOf(set).Name == "bare metal" {
		w.Warnf("machineset/%s picks its hosts as machineset/%s does, so it needs free ones that match.", name, source.GetName())
	}
	// It may have been scaled since, and the provider's webhook fills in defaults.
	_, err = add(ctx, w, cluster.MachineSets, set, func(existing *unstructured.Unstructured) string {
		template := func(set *unstructured.Unstructured) any {
			value, _, _ := unstructured.NestedFieldNoCopy(set.Object, "spec", "template", "spec")
			return mco.WithoutBlanks(value)
		}
		return unless(equality.Semantic.DeepDerivative(template(set.DeepCopy()), template(existing)), "has another template")
	})
	return err
}

// planPointer is for machines that no MachineSet makes.
func (w *workflow) planPointer(ctx context.Context, infrastructure *configv1.Infrastructure) error {
	w.Notef("Machines that boot from the pointer config need the label %s, which %s sets.", mco.RoleLabel(w.Pool), w.Advice().MCO("pool add-node {name} NODE", w.Pool))
	for _, name := range machineapi.WorkerSecrets {
		if source, err := w.cluster.UserData(ctx, cluster.MachineNamespace, name); err != nil {
			return err
		} else if machineapi.PoolAskedFor(source) != "" {
			return w.planSecret(ctx, source, w.Pool+"-user-data")
		}
	}
	server, authority := w.configServer(ctx, infrastructure)
	if server == "" || len(authority) == 0 {
		return fmt.Errorf("there is no worker user-data to copy, nor an Infrastructure and a ControllerConfig to make it from; offline, add the output of %s",
			w.Advice().Kube("get infrastructure,controllerconfig -o yaml"))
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
	} else if controller, err := cluster.Get[mcfgv1.ControllerConfig](ctx, w.cluster, cluster.ControllerConfigs, "", "machine-config-controller"); err == nil {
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
