package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
)

// facts is all that the rules go by.
type facts struct {
	snapshot *mco.Snapshot
	pool     *mco.Pool
	nodes    []*nodeFacts
	version  *configv1.ClusterVersion
	rollouts state.History
	// sources are the pool's now. owners has the object that each was generated from, by the source's name.
	sources []*mco.Config
	owners  map[string]*metav1.PartialObjectMetadata
	// configs has the rendered ones that the timeline names.
	configs map[string]*mco.Config
}

// nodeFacts has one account for each place in which a node's past is written down.
type nodeFacts struct {
	mco.Node
	journal, logs, events account
}

type reader struct {
	*cluster.Cluster
	options  Options
	snapshot *mco.Snapshot
	gaps     cluster.Gaps
	// failed has the nodes that each gap is about, so that a pool gives one line.
	failed       map[cluster.Gap][]string
	mutex        sync.Mutex
	lacksJournal bool
}

func (r *reader) read(ctx context.Context, nodes []mco.Node, pool *mco.Pool) (*facts, error) {
	f := &facts{snapshot: r.snapshot, pool: pool}
	for _, n := range nodes {
		f.nodes = append(f.nodes, &nodeFacts{Node: n})
	}
	r.failed = map[cluster.Gap][]string{}
	var err error
	f.rollouts, err = state.Rollouts.All(r.snapshot)
	r.gaps.Note("rollouts", err)
	var group errgroup.Group
	group.Go(func() error { return r.readJournals(ctx, nodes, f.nodes) })
	group.Go(func() error {
		r.readLogs(ctx, f.nodes)
		return nil
	})
	r.readEvents(ctx, f.nodes)
	r.readSources(ctx, f)
	f.version, err = cluster.Get[configv1.ClusterVersion](ctx, r.Cluster, cluster.ClusterVersions, "", "version")
	r.gaps.Note("the cluster's upgrades", err)
	err = group.Wait()
	for gap, names := range r.failed {
		slices.Sort(names)
		r.gaps.Note(gap.What+" of "+mco.ListNames(slices.Compact(names)), errors.New(gap.Why))
	}
	return f, cmp.Or(err, ctx.Err())
}

func (r *reader) fail(what, node string, err error) {
	var worded cluster.Gaps
	if worded.Note(what, err) {
		return
	}
	gap := worded.List()[0]
	gap.Why = mco.Renamed(gap.Why, node, "the node")
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.failed[gap] = append(r.failed[gap], node)
}

func (r *reader) readEvents(ctx context.Context, nodes []*nodeFacts) {
	byNode := map[string][]*corev1.Event{}
	// The kubelet's and ours are in default, and so were the operator's before 4.14.
	for _, namespace := range []string{cluster.OperatorNamespace, metav1.NamespaceDefault} {
		events, err := cluster.List[corev1.Event](ctx, r.Cluster, cluster.Events, namespace)
		r.gaps.Note("events in "+namespace, err)
		for _, event := range events {
			if about := event.InvolvedObject; about.Kind == cluster.Nodes.Name {
				byNode[about.Name] = append(byNode[about.Name], event)
			}
		}
	}
	for _, n := range nodes {
		n.events = parseEvents(byNode[n.Name])
	}
}

func (r *reader) readLogs(ctx context.Context, nodes []*nodeFacts) {
	pods, err := r.DaemonPods(ctx)
	if !r.gaps.Note("the daemons' pods", err) {
		return
	}
	var group errgroup.Group
	group.SetLimit(8)
	for _, n := range nodes {
		group.Go(func() error {
			own := mco.Filter(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == n.Name })
			if len(own) == 0 {
				r.fail("the daemon's log", n.Name, errors.New("there is no daemon's pod"))
			}
			for _, pod := range own {
				previous, previousErr := r.Log(ctx, cluster.OperatorNamespace, pod.Name, cluster.DaemonName, true)
				current, err := r.Log(ctx, cluster.OperatorNamespace, pod.Name, cluster.DaemonName, false)
				if err == nil && !cluster.Absent(previousErr) {
					err = previousErr
				}
				present := parseDaemonLog(current)
				if err == nil && current != "" && present.start.IsZero() {
					err = errors.New("its lines have no times; save it with --timestamps")
				}
				r.fail("the daemon's log", n.Name, err)
				n.logs.add(parseDaemonLog(previous))
				n.logs.add(present)
			}
			return nil
		})
	}
	_ = group.Wait()
}

// readJournals starts no pod unless the user has asked for that.
func (r *reader) readJournals(ctx context.Context, nodes []mco.Node, into []*nodeFacts) error {
	options, progress := r.options.Nodes, r.options.Progress
	if !r.options.ReadNodes {
		options.Via = node.Daemon
	}
	if progress == nil {
		progress = func(string) {}
	}
	access, err := node.NewAccess(r.Cluster, options, "history", progress)
	if err != nil || len(nodes) == 0 {
		return err
	}
	if err := r.whyNoJournals(ctx); err != nil {
		r.gaps.Note("the nodes' journals", err)
		r.lacksJournal = true
		return nil
	}
	defer access.Close(ctx)
	failures := make([]error, len(nodes))
	access.Each(nodes, func(i int, n mco.Node) {
		reading, err := access.Inspect(ctx, n, node.Query{Journal: journalMatches})
		if err == nil {
			into[i].journal, err = parseJournal(reading.Facts.Journal)
		}
		r.fail("the journal", n.Name, err)
		failures[i] = err
	})
	r.lacksJournal = errors.Join(failures...) != nil
	return nil
}

func (r *reader) whyNoJournals(ctx context.Context) error {
	switch {
	case r.Offline():
		return errors.New("they cannot be reached offline")
	case r.options.APIOnly:
		return errors.New("--api-only was given")
	case r.options.ReadNodes:
		return nil
	}
	return r.Authorize(ctx, cluster.Pods.Permissions(cluster.OperatorNamespace, "create/exec"))
}

func (r *reader) readSources(ctx context.Context, f *facts) {
	if f.pool == nil {
		return
	}
	var err error
	f.sources, err = r.ConfigsNamed(ctx, r.snapshot, r.snapshot.SourceNames(f.pool))
	r.gaps.Note("the pool's sources", err)
	f.owners = map[string]*metav1.PartialObjectMetadata{}
	for _, source := range f.sources {
		// A config of the registries has one owner, and comes from many objects.
		owner := metav1.GetControllerOfNoCopy(source)
		if owner == nil || (owner.Kind != mco.KindKubeletConfig && owner.Kind != mco.KindRuntimeConfig) {
			continue
		}
		kind := cluster.ChangeKind(owner.Kind)
		object, err := cluster.Get[metav1.PartialObjectMetadata](ctx, r.Cluster, kind, "", owner.Name)
		if r.gaps.Note(kind.Resource, err); err == nil {
			object.TypeMeta = kind.TypeMeta()
			f.owners[source.Name] = object
		}
	}
}

func (r *reader) configsOf(ctx context.Context, events []Event) map[string]*mco.Config {
	var names []string
	for _, event := range events {
		if event.Update != nil {
			names = append(names, event.Update.From, event.Update.To)
		}
	}
	configs, err := r.ConfigsNamed(ctx, r.snapshot, names)
	r.gaps.Note("rendered configs", err)
	byName := map[string]*mco.Config{}
	for _, config := range configs {
		byName[config.Name] = config
	}
	return byName
}

func (r *reader) notes() []string {
	notes := []string{}
	if !r.lacksJournal {
		return notes
	}
	note := "Only a node's journal shows resets and repairs, and tells a clean shutdown from a crash."
	if !r.Offline() && !r.options.ReadNodes && !r.options.APIOnly {
		again := r.Advice.MCO("history pool/{name} --nodes", r.options.Pool)
		if r.options.Node != "" {
			again = r.Advice.MCO("history node/{name} --nodes", r.options.Node)
		}
		note += fmt.Sprintf(" To try a debug pod and SSH too, run %s.", again)
	}
	return append(notes, note)
}
