package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// heartbeat is how often the server is asked whether it is there. A watch cannot tell a quiet cluster from a lost one.
const heartbeat = 3 * time.Second

// Watched is one object to follow or, without a Name, all of a kind.
type Watched struct {
	Kind
	Namespace, Name string
}

// Fleet is what a Snapshot is made of, but for the configs.
var Fleet = []Watched{{Kind: Nodes}, {Kind: Pools}}

// Follower keeps up with some objects through watches, and outlasts an API that goes away.
type Follower struct {
	changed chan struct{}
	advice  advice.Client

	mutex   sync.Mutex
	mirrors map[Kind]*mirror
	lost    error
}

// View is what a Follower knows.
type View struct {
	// Snapshot has any nodes and pools that are followed. It is nil until all is listed, and while the API is Lost.
	*mco.Snapshot
	Lost    error
	mirrors map[Kind]*mirror
}

// Follow runs until ctx ends, and notices within seconds if the server has gone.
func (c *Cluster) Follow(ctx context.Context, watched ...Watched) *Follower {
	f := &Follower{changed: make(chan struct{}, 1), advice: c.Advice}
	first := true
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		// The watches start afresh after an outage, as their connections may be dead without a sign.
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		if first || f.ping(ctx, c) {
			first = false
			f.start(ctx, c, watched)
			_ = wait.PollUntilContextCancel(ctx, heartbeat, false, func(ctx context.Context) (bool, error) { return !f.ping(ctx, c), nil })
		}
	}, time.Second)
	return f
}

func (f *Follower) start(ctx context.Context, c *Cluster, watched []Watched) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.mirrors, f.lost = map[Kind]*mirror{}, nil
	for _, w := range watched {
		f.mirrors[w.Kind] = &mirror{Store: cache.NewStore(cache.MetaNamespaceKeyFunc), wake: f.wake}
		go c.reflect(ctx, w, f.mirrors[w.Kind])
	}
}

func (f *Follower) ping(ctx context.Context, c *Cluster) (answers bool) {
	limited, cancel := context.WithTimeout(ctx, 2*heartbeat)
	defer cancel()
	err := c.Core.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(limited).Error()
	if err != nil && ctx.Err() == nil {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.lost = err
		f.wake()
	}
	return err == nil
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
	view := View{Lost: f.lost, mirrors: f.mirrors}
	f.mutex.Unlock()
	ready := view.mirrors != nil
	for kind, m := range view.mirrors {
		// Any other refusal is for Seen to report.
		if listed := m.listed.Load(); listed == nil {
			ready = false
		} else if kind == Nodes || kind == Pools || !apierrors.IsForbidden(*listed) && !apierrors.IsNotFound(*listed) {
			view.Lost = cmp.Or(view.Lost, *listed)
		}
	}
	if !ready || view.Lost != nil {
		return view
	}
	s := &mco.Snapshot{Advice: f.advice}
	if s.Captured.Nodes = view.mirrors[Nodes] != nil; s.Captured.Nodes {
		for _, node := range view.mirrors[Nodes].List() {
			s.Nodes = append(s.Nodes, mco.Node{Node: node.(*corev1.Node)})
		}
	}
	if s.Pools, view.Lost = Seen[mco.Pool](view, Pools); view.Lost == nil {
		view.Snapshot, s.Captured.Pools = s, view.mirrors[Pools] != nil
	}
	slices.SortFunc(s.Nodes, func(a, b mco.Node) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Pools, func(a, b *mco.Pool) int { return cmp.Compare(a.Name, b.Name) })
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
	m := view.mirrors[kind]
	if m == nil {
		return nil, nil
	} else if err := *m.listed.Load(); err != nil {
		return nil, err
	}
	return decodeEach(m.List(), func(item any) (*T, error) {
		decoded := new(T)
		return decoded, runtime.DefaultUnstructuredConverter.FromUnstructured(item.(*unstructured.Unstructured).Object, decoded)
	})
}
