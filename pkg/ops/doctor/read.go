package doctor

import (
	"context"
	"errors"
	"slices"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor/internal/rules"
)

const daemonPods = "daemon pods"

type reader struct {
	*cluster.Cluster
	facts rules.Facts
	gaps  cluster.Gaps
	// missed holds what the user asked for by a flag, and did not get.
	missed []string
}

// read fills in all but the disks, side by side. Each read has fields of its own.
func (r *reader) read(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	var reads sync.WaitGroup
	defer reads.Wait()
	defer stop()
	start := func(each ...func(context.Context)) {
		for _, read := range each {
			reads.Go(func() { read(ctx) })
		}
	}
	start(r.readOperator, r.readVersion, r.readDaemons, r.readMachineSets, r.readMachines, r.readUserData)
	if r.facts.Snapshot, err = r.PartialSnapshot(ctx, &r.gaps, cluster.Pools, cluster.Configs, cluster.Nodes); err != nil {
		return err
	}
	start(r.readConfigs, r.readDrains, r.readDrivers, r.readEtcd)
	reads.Wait()
	r.readEnrolments(ctx)
	r.facts.Now, r.facts.Partial = r.Now(), r.Offline()
	return nil
}

// requested records a gap that fails the run, whatever else is found.
func (r *reader) requested(what string, err error) {
	r.gaps.Note(what, err)
	r.missed = append(r.missed, what)
}

// list is nil only if the answer is not known.
func list[T any](ctx context.Context, r *reader, kind cluster.Kind, namespace string) []*T {
	objects, err := cluster.List[T](ctx, r.Cluster, kind, namespace)
	if !r.gaps.Note(kind.Resource, err) {
		return nil
	}
	return append([]*T{}, objects...)
}

func (r *reader) readConfigs(ctx context.Context) {
	configs, err := r.ConfigsNamed(ctx, r.facts.Snapshot, rules.WantedConfigs(r.facts.Snapshot))
	r.gaps.Note(cluster.Configs.Resource, err)
	r.facts.Bodies = map[string]*mco.Config{}
	for _, config := range configs {
		r.facts.Bodies[config.Name] = config
	}
}

func (r *reader) readOperator(ctx context.Context) {
	var err error
	r.facts.Operator, err = cluster.Get[configv1.ClusterOperator](ctx, r.Cluster, cluster.ClusterOperators, "", "machine-config")
	r.gaps.Note(cluster.ClusterOperators.Resource, err)
}

func (r *reader) readEtcd(ctx context.Context) {
	if rules.NeedsEtcd(r.facts.Snapshot) {
		r.facts.Etcd = r.Etcd(ctx)
	}
}

func (r *reader) readVersion(ctx context.Context) {
	var err error
	r.facts.Version, err = cluster.Get[configv1.ClusterVersion](ctx, r.Cluster, cluster.ClusterVersions, "", "version")
	r.gaps.Note(cluster.ClusterVersions.Resource, err)
}

func (r *reader) readDrivers(ctx context.Context) {
	r.facts.Driven = map[string]bool{}
	err := r.VetOwnNamespace(ctx)
	_, distrusted := errors.AsType[*cluster.DistrustError](err)
	if distrusted || slices.ContainsFunc(r.facts.Pools, func(pool *mco.Pool) bool { return pool.Annotations[mco.RolloutKey] != "" }) {
		r.gaps.Note("namespace "+cluster.OwnNamespace, err)
	}
	for _, pool := range r.facts.Pools {
		if pool.Annotations[mco.RolloutKey] != "" {
			r.facts.Driven[pool.Name], _ = lock.Alive(ctx, r.Cluster, lock.ForPool(pool.Name), lock.DriverRole, true)
		}
	}
}

func (r *reader) readDaemons(ctx context.Context) {
	pods, err := r.DaemonPods(ctx)
	if !r.gaps.Note(daemonPods, err) {
		return
	}
	r.facts.Daemons = map[string]*corev1.Pod{}
	for _, pod := range pods {
		if other := r.facts.Daemons[pod.Spec.NodeName]; other == nil || other.DeletionTimestamp != nil {
			r.facts.Daemons[pod.Spec.NodeName] = pod
		}
	}
}

func (r *reader) readDrains(ctx context.Context) {
	nodes := rules.Draining(r.facts.Snapshot)
	if len(nodes) == 0 {
		return
	}
	pods, err := r.PodsOn(ctx, mco.NodeNames(nodes))
	r.facts.Budgets = list[mco.PDB](ctx, r, cluster.Budgets, "")
	if r.gaps.Note(cluster.Pods.Resource, err) && r.facts.Budgets != nil {
		r.facts.Pods = pods
	}
}

func (r *reader) readMachineSets(ctx context.Context) {
	r.facts.MachineSets = list[unstructured.Unstructured](ctx, r, cluster.MachineSets, cluster.MachineNamespace)
}

// readEnrolments comes last, since the other reads say whether it is needed.
func (r *reader) readEnrolments(ctx context.Context) {
	r.facts.Enrolments = map[string]machineapi.Enrolment{}
	for _, set := range r.facts.MachineSets {
		if secret, _ := r.facts.LostSecret(set); secret == "" {
			continue
		}
		if enrolment, err := r.Enrolment(ctx, r.facts.Snapshot, set); err == nil {
			r.facts.Enrolments[set.GetName()] = enrolment
		} else {
			r.gaps.Note(cluster.MachineConfigurations.Resource, err)
		}
	}
}

func (r *reader) readMachines(ctx context.Context) {
	r.facts.Machines = list[machinev1.Machine](ctx, r, cluster.Machines, cluster.MachineNamespace)
}

func (r *reader) readUserData(ctx context.Context) {
	secrets, err := cluster.List[corev1.Secret](ctx, r.Cluster, cluster.Secrets, cluster.MachineNamespace)
	if !r.gaps.Note("user-data secrets", err) {
		return
	}
	r.facts.Secrets = map[string]*corev1.Secret{}
	for _, secret := range secrets {
		r.facts.Secrets[secret.Name] = secret
	}
	// A bundle that does not parse leaves the CA's freshness unjudged.
	bundle, err := cluster.Get[corev1.ConfigMap](ctx, r.Cluster, cluster.ConfigMaps, cluster.OperatorNamespace, "machine-config-server-ca")
	if r.gaps.Note("the config server's CA", err); err == nil {
		r.facts.ServerCA, _ = cert.ParseCertsPEM([]byte(bundle.Data["ca-bundle.crt"]))
	} else if controller, err := cluster.Get[mcfgv1.ControllerConfig](ctx, r.Cluster, cluster.ControllerConfigs, "", "machine-config-controller"); err == nil {
		r.facts.RootCA, _ = cert.ParseCertsPEM(controller.Spec.RootCAData)
	}
}
