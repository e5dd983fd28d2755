package doctor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor/internal/rules"
)

const daemonPods, userData, serverCA = "daemon pods", "user-data secrets", "the config server's CA"

// reader fills in the facts, and notes what it could not read.
type reader struct {
	*cluster.Cluster
	facts rules.Facts
	gaps  cluster.Gaps
	// missed holds what the user asked for by a flag, and did not get.
	missed []string
	// noServerCA is set where the config server's CA has no ConfigMap, as before 4.19.
	noServerCA bool
}

// read fills in all but the disks and the jobs, side by side. Each read has fields of its own.
func (r *reader) read(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	var reads sync.WaitGroup
	defer reads.Wait()
	defer stop()
	f := &r.facts
	var records []mco.Record
	var recordsUnread error
	var recordsRead sync.WaitGroup
	recordsRead.Go(func() { records, recordsUnread = r.Records(ctx) })
	reads.Go(func() { f.Operator = get[configv1.ClusterOperator](ctx, r, cluster.ClusterOperators, "machine-config") })
	reads.Go(func() { f.Version = get[configv1.ClusterVersion](ctx, r, cluster.ClusterVersions, "version") })
	reads.Go(func() {
		f.MachineSets = list[unstructured.Unstructured](ctx, r, cluster.MachineSets, cluster.MachineNamespace)
	})
	reads.Go(func() { f.Machines = list[machinev1.Machine](ctx, r, cluster.Machines, cluster.MachineNamespace) })
	reads.Go(func() {
		f.HealthChecks = listRare[machinev1.MachineHealthCheck](ctx, r, cluster.MachineHealthChecks, cluster.MachineNamespace)
	})
	reads.Go(func() { f.CSRs = listRare[rules.CSR](ctx, r, cluster.CSRs, "") })
	reads.Go(func() { r.readOwnPods(ctx) })
	reads.Go(func() { r.readGenerators(ctx) })
	reads.Go(func() {
		knobs, err := cluster.Get[operatorv1.MachineConfiguration](ctx, r.Cluster, cluster.MachineConfigurations, "", "cluster")
		f.Knobs = knobs
		r.noteRare(cluster.MachineConfigurations.Resource, err)
	})
	if f.Upgrade != nil {
		reads.Go(func() { r.simulateDrains(ctx) })
		reads.Go(func() { r.readBlockers(ctx) })
	}
	reads.Go(func() {
		controller, err := cluster.Get[mcfgv1.ControllerConfig](ctx, r.Cluster, cluster.ControllerConfigs, "", "machine-config-controller")
		f.Controller = controller
		r.noteRare(cluster.ControllerConfigs.Resource, err)
	})
	reads.Go(func() { r.readDaemons(ctx) })
	reads.Go(func() { r.readOtherPods(ctx) })
	reads.Go(func() { r.readUserData(ctx) })
	if f.Snapshot, err = r.PartialSnapshot(ctx, &r.gaps, cluster.Pools, cluster.Configs, cluster.Nodes); err != nil {
		return err
	}
	if r.Offline() && f.Upgrade == nil {
		r.allowForTrimmedNodes()
	}
	if len(f.OSConfigs) > 0 {
		// A layered pool cannot be judged without its builds.
		r.gaps.Note(cluster.UnreadOfLayering(f.Layering), f.LayeringUnread)
	} else {
		r.noteRare(cluster.UnreadOfLayering(f.Layering), f.LayeringUnread)
	}
	// The records say which configs are wanted.
	recordsRead.Wait()
	f.Records, f.RecordsUnread = records, recordsUnread
	reads.Go(func() { r.readConfigs(ctx) })
	reads.Go(func() { r.readDrains(ctx) })
	if rules.NeedsEtcd(f.Snapshot) {
		f.Etcd = r.Etcd(ctx)
	}
	reads.Wait()
	if distrust, distrusted := errors.AsType[*cluster.DistrustError](recordsUnread); distrusted {
		r.gaps.Note("namespace "+cluster.OwnNamespace, distrust)
		// That gap covers the records too.
		f.RecordsUnread = nil
	}
	if r.noServerCA && f.Controller != nil {
		f.RootCA, _ = cert.ParseCertsPEM(f.Controller.Spec.RootCAData)
	}
	r.readEnrolments(ctx)
	f.Now = r.Now()
	f.Partial = r.Offline()
	r.readDetails(ctx)
	return nil
}

// allowForTrimmedNodes keeps a Node whose status was cut from the file from being taken for one that is down.
func (r *reader) allowForTrimmedNodes() {
	for i, node := range r.facts.Nodes {
		if len(node.Status.Conditions) == 0 {
			r.facts.Nodes[i] = mco.Node{Node: node.DeepCopy()}
			r.facts.Nodes[i].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			r.gaps.Note("whether nodes are Ready", cluster.ErrNotCaptured)
		}
	}
}

// requested records a gap that fails the run, whatever else is found.
func (r *reader) requested(what string, err error) {
	r.gaps.Note(what, err)
	r.missed = append(r.missed, what)
}

func get[T any](ctx context.Context, r *reader, kind cluster.Kind, name string) *T {
	object, err := cluster.Get[T](ctx, r.Cluster, kind, "", name)
	r.gaps.Note(kind.Resource, err)
	return object
}

// list is nil only if the answer is not known.
func list[T any](ctx context.Context, r *reader, kind cluster.Kind, namespace string) []*T {
	objects, err := cluster.List[T](ctx, r.Cluster, kind, namespace)
	if !r.gaps.Note(kind.Resource, err) {
		return nil
	}
	return append([]*T{}, objects...)
}

func byName[T metav1.Object](objects []T) map[string]T {
	named := map[string]T{}
	for _, object := range objects {
		named[object.GetName()] = object
	}
	return named
}

func (r *reader) readConfigs(ctx context.Context) {
	names := rules.WantedConfigs(r.facts.Snapshot)
	if r.facts.Upgrade != nil {
		names = append(names, rules.WantedBeforeUpgrade(r.facts.Snapshot)...)
	}
	configs, err := r.ConfigsNamed(ctx, r.facts.Snapshot, names)
	r.gaps.Note(cluster.Configs.Resource, err)
	r.facts.Bodies = byName(configs)
}

// noteRare does not miss what offline files hardly ever hold, or hold no trace of if there is none.
func (r *reader) noteRare(what string, err error) {
	if !cluster.Absent(err) {
		r.gaps.Note(what, err)
	}
}

func listRare[T any](ctx context.Context, r *reader, kind cluster.Kind, namespace string) []*T {
	objects, err := cluster.List[T](ctx, r.Cluster, kind, namespace)
	r.noteRare(kind.Resource, err)
	return objects
}

func (r *reader) readOwnPods(ctx context.Context) {
	pods, err := r.OperatorPods(ctx, rules.OwnPodSelector())
	r.facts.OwnPods = pods
	r.noteRare("the operator's pods", err)
}

func (r *reader) readGenerators(ctx context.Context) {
	kinds := mco.Filter(cluster.GeneratingKinds, func(kind cluster.Kind) bool { return kind != cluster.Images })
	lists := make([][]*mco.Object, len(kinds))
	var reads sync.WaitGroup
	for i, kind := range kinds {
		reads.Go(func() {
			lists[i] = listRare[mco.Object](ctx, r, kind, "")
			for _, object := range lists[i] {
				object.TypeMeta = kind.TypeMeta()
			}
		})
	}
	reads.Wait()
	r.facts.Objects = slices.Concat(lists...)
}

// readDetails reads what a healthy cluster is not asked for.
func (r *reader) readDetails(ctx context.Context) {
	f := &r.facts
	if rules.NeedsOperators(*f) {
		f.Operators = listRare[configv1.ClusterOperator](ctx, r, cluster.ClusterOperators, "")
	}
	if rules.NeedsProfiles(f.Snapshot) {
		f.Profiles = listRare[rules.Profile](ctx, r, cluster.TunedProfiles, "")
	}
	if rules.NeedsConfigNodes(*f) {
		f.ConfigNodes = listRare[mcfgv1.MachineConfigNode](ctx, r, cluster.ConfigNodes, "")
	}
	if rules.NeedsEvents(*f) {
		f.Events = listRare[corev1.Event](ctx, r, cluster.Events, cluster.OperatorNamespace)
	}
	for _, namespace := range rules.NamespacesOfPeers(*f) {
		f.Peers = append(f.Peers, listRare[corev1.Pod](ctx, r, cluster.Pods, namespace)...)
	}
	for _, build := range rules.FailedBuilds(*f) {
		selector := batchv1.JobNameLabel + "=" + rules.JobOf(build)
		if r.Offline() {
			// A file that was trimmed by hand may have lost the label.
			selector = ""
		}
		pods, err := r.OperatorPods(ctx, selector)
		f.BuildPods = append(f.BuildPods, pods...)
		r.noteRare("the builds' pods", err)
	}
}

// logTimeout is short, since a log comes from a kubelet that may be the very thing that is broken.
const logTimeout = 10 * time.Second

func (r *reader) readLogs(ctx context.Context, options rules.Options) {
	ctx, stop := context.WithTimeout(ctx, logTimeout)
	defer stop()
	wanted := rules.WantedLogs(r.facts, options)
	texts := make([]string, len(wanted))
	var reads sync.WaitGroup
	for i, log := range wanted {
		reads.Go(func() {
			var err error
			texts[i], err = r.Log(ctx, cluster.OperatorNamespace, log.Pod, log.Container, log.Previous)
			r.noteRare("the log of pod/"+log.Pod, err)
		})
	}
	reads.Wait()
	r.facts.Logs = map[rules.Log]string{}
	for i, log := range wanted {
		r.facts.Logs[log] = texts[i]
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

// readOtherPods is wide, since the metrics proxy has no label on older releases.
func (r *reader) readOtherPods(ctx context.Context) {
	pods, err := r.OperatorPods(ctx, "k8s-app!="+mco.DaemonName)
	r.noteRare("the pods of "+rules.MetricsProxy, err)
	r.facts.OtherPods = pods
}

func (r *reader) readDrains(ctx context.Context) {
	nodes := rules.Draining(r.facts.Snapshot)
	if len(nodes) == 0 {
		return
	}
	pods, err := r.PodsOn(ctx, mco.NodeNames(nodes))
	r.facts.PDBs = list[mco.PDB](ctx, r, cluster.PDBs, "")
	if r.gaps.Note(cluster.Pods.Resource, err) && r.facts.PDBs != nil {
		r.facts.Pods = pods
	}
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

func (r *reader) readUserData(ctx context.Context) {
	secrets, err := cluster.List[corev1.Secret](ctx, r.Cluster, cluster.Secrets, cluster.MachineNamespace)
	if !r.gaps.Note(userData, err) {
		return
	}
	r.facts.Secrets = byName(secrets)
	// A bundle that does not parse leaves the CA's freshness unjudged.
	bundle, err := cluster.Get[corev1.ConfigMap](ctx, r.Cluster, cluster.ConfigMaps, cluster.OperatorNamespace, "machine-config-server-ca")
	r.gaps.Note(serverCA, err)
	if err == nil {
		r.facts.ServerCA, _ = cert.ParseCertsPEM([]byte(bundle.Data["ca-bundle.crt"]))
	}
	r.noServerCA = err != nil
}
