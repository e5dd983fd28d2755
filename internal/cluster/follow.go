package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	// heartbeat is how often the server is asked whether it is there. A watch cannot tell a quiet cluster from a lost one.
	heartbeat = 3 * time.Second
	// restartInterval is the least time between two lists of a kind.
	restartInterval = time.Second
)

// Watched is one object to follow or, without a Name, all of a kind.
type Watched struct {
	Kind
	Namespace, Name string
}

// Fleet is what a Snapshot is made of, but for the configs.
var Fleet = []Watched{{Kind: Nodes}, {Kind: Pools}}

// Builds adds its Layering.
var Builds = []Watched{{Kind: OSConfigs}, {Kind: OSBuilds}}

// Follower keeps up with some objects through informers, and outlasts an API that goes away.
type Follower struct {
	cluster *Cluster
	watched []Watched
	changed chan struct{}

	mutex    sync.Mutex
	listings map[Kind]listing
	lost     error
}

// View is what a Follower knows.
type View struct {
	// Snapshot has any nodes and pools that are followed. It is nil until all is listed, and while the API is Lost.
	*mco.Snapshot
	Lost     error
	listings map[Kind]listing
}

func (c *Cluster) newFollower(watched []Watched) *Follower {
	return &Follower{cluster: c, watched: watched, changed: make(chan struct{}, 1)}
}

// Follow runs until ctx ends, and notices within seconds if the server has gone.
func (c *Cluster) Follow(ctx context.Context, watched ...Watched) *Follower {
	f := c.newFollower(watched)
	first := true
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		// The informers start again after an outage, as their connections may be dead without a sign.
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		if first || f.ping(ctx) {
			first = false
			f.start(ctx)
			_ = wait.PollUntilContextCancel(ctx, heartbeat, false, func(ctx context.Context) (bool, error) { return !f.ping(ctx), nil })
		}
	}, restartInterval)
	return f
}

func (f *Follower) start(ctx context.Context) {
	// Informers from before an outage keep their own map, so what they still publish is not seen.
	listings := map[Kind]listing{}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.listings = listings
	f.lost = nil
	for _, w := range f.watched {
		publish := func(l listing) { f.update(func() { listings[w.Kind] = l }) }
		go wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) { f.cluster.inform(ctx, w, publish, f.wake) }, restartInterval)
	}
}

func (f *Follower) ping(ctx context.Context) (answers bool) {
	limited, cancel := context.WithTimeout(ctx, 2*heartbeat)
	defer cancel()
	err := f.cluster.Core.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(limited).Error()
	if err != nil && ctx.Err() == nil {
		f.update(func() { f.lost = err })
	}
	return err == nil
}

func (f *Follower) update(change func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	change()
	f.wake()
}

func (f *Follower) wake() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// Changed signals that View may give something new. A node's heartbeat does not count.
func (f *Follower) Changed() <-chan struct{} { return f.changed }

// View sends no request.
func (f *Follower) View() View {
	f.mutex.Lock()
	view := View{Lost: f.lost, listings: maps.Clone(f.listings)}
	f.mutex.Unlock()
	ready := view.listings != nil
	for _, w := range f.watched {
		l, listed := view.listings[w.Kind]
		ready = ready && listed
		// Any other refusal is for Seen to report.
		if w.Kind == Nodes || w.Kind == Pools || (!apierrors.IsForbidden(l.err) && !apierrors.IsNotFound(l.err)) {
			view.Lost = cmp.Or(view.Lost, l.err)
		}
	}
	if !ready || view.Lost != nil {
		return view
	}
	s := &mco.Snapshot{Advice: f.cluster.Advice, RecordsUnread: errRecordsNotAsked}
	_, s.Captured.Nodes = view.listings[Nodes]
	_, s.Captured.Pools = view.listings[Pools]
	if s.Captured.Nodes {
		for _, node := range view.listings[Nodes].store.List() {
			s.Nodes = append(s.Nodes, mco.Node{Node: node.(*corev1.Node)})
		}
	}
	if _, followed := view.listings[OSBuilds]; followed {
		var configsErr, buildsErr error
		s.OSConfigs, configsErr = Seen[mco.OSConfig](view, OSConfigs)
		s.OSBuilds, buildsErr = Seen[mco.OSBuild](view, OSBuilds)
		s.LayeringUnread = cmp.Or(configsErr, buildsErr)
		s.LayeringKnown = s.LayeringUnread == nil
	}
	s.Pools, view.Lost = Seen[mco.Pool](view, Pools)
	slices.SortFunc(s.Nodes, func(a, b mco.Node) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Pools, func(a, b *mco.Pool) int { return cmp.Compare(a.Name, b.Name) })
	if view.Lost == nil {
		view.Snapshot = s
	}
	return view
}

// PermanentError is Lost, if waiting will not help.
func (v View) PermanentError() error {
	if apierrors.IsUnauthorized(v.Lost) || apierrors.IsForbidden(v.Lost) || apierrors.IsNotFound(v.Lost) {
		return v.Lost
	}
	return nil
}

// Seen decodes the followed objects of a kind other than nodes, in no order.
func Seen[T any](view View, kind Kind) ([]*T, error) {
	l := view.listings[kind]
	if l.store == nil {
		return nil, l.err
	}
	return decodeEach(l.store.List(), func(item any) (*T, error) {
		decoded := new(T)
		return decoded, runtime.DefaultUnstructuredConverter.FromUnstructured(item.(*unstructured.Unstructured).Object, decoded)
	})
}

// lookAgain bounds the wait for what no watch shows, such as a file on a node.
const lookAgain = 5 * time.Second

// Until calls done whenever something watched changes, and every few seconds,
// until it returns true or an error. It outlasts an API outage.
func (c *Cluster) Until(ctx context.Context, watched []Watched, done func(View) (bool, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// No heartbeat: many of these may run at once, and none has to say that it is out of date.
	f := c.newFollower(watched)
	f.start(ctx)
	for ctx.Err() == nil {
		if view := f.View(); view.PermanentError() != nil {
			return view.Lost
		} else if view.Snapshot != nil {
			if finished, err := done(view); finished || err != nil {
				return err
			}
		}
		f.Await(ctx, lookAgain)
	}
	return ctx.Err()
}

// Await returns at the next change, or after that long.
func (f *Follower) Await(ctx context.Context, atMost time.Duration) {
	select {
	case <-f.changed:
	case <-time.After(atMost):
	case <-ctx.Done():
	}
}

// UntilNodes is Until for some nodes, which it gives in the order of the names.
func (c *Cluster) UntilNodes(ctx context.Context, names []string, done func([]mco.Node) (bool, error)) error {
	watched := Watched{Kind: Nodes}
	if len(names) == 1 {
		watched.Name = names[0]
	}
	return c.Until(ctx, []Watched{watched}, func(view View) (bool, error) {
		nodes := make([]mco.Node, len(names))
		for i, name := range names {
			var found bool
			if nodes[i], found = view.Node(name); !found {
				return false, fmt.Errorf("node/%s was deleted", name)
			}
		}
		return done(nodes)
	})
}

// UntilAllNodes is UntilNodes for whichever nodes there are.
func (c *Cluster) UntilAllNodes(ctx context.Context, done func([]mco.Node) (bool, error)) error {
	return c.Until(ctx, []Watched{{Kind: Nodes}}, func(view View) (bool, error) { return done(view.Nodes) })
}
