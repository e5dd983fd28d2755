package cluster

import (
	"cmp"
	"context"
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
