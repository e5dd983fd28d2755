// Package cluster reads a cluster, from its API or from files, and writes to the API.
package cluster

import (
	"cmp"
	"io"
	"net/http"
	"sync"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

// Cluster is a live cluster or offline files from one.
type Cluster struct {
	// REST and Core are nil offline.
	REST *rest.Config
	Core *Clients
	// Advice spells commands for this cluster. Set it before any request.
	Advice advice.Client
	// Login is for Kubeconfig.
	Login Login

	dynamic  dynamic.Interface
	metadata metadata.Interface
	offline  *offlineFiles
	link     *persistent
	guard    *guard
	// configs keeps fetched MachineConfigs by name, since they are large, and fetching has one request serve all who ask at once.
	configs  sync.Map
	fetching singleflight.Group
	// disruptions holds a function that works one out, by pair of configs.
	disruptions sync.Map
}

// Handle is a Cluster as other programs see it: without methods, which would be promises.
type Handle struct{ cluster *Cluster }

// Of opens a Handle.
func Of(handle *Handle) *Cluster { return handle.cluster }

// Connect prepares clients, and sends no request.
func Connect(config *rest.Config) (*Handle, error) {
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		config.QPS, config.Burst = 100, 300
	}
	client, err := httpClientFor(config)
	if err != nil {
		return nil, err
	}
	return New(config, client, clock.RealClock{})
}

// New builds a Cluster on a given client and clock. The typed, dynamic and metadata clients all share that one,
// so that every request passes the retries and the guard of our namespace.
func New(config *rest.Config, client *http.Client, local clock.PassiveClock) (*Handle, error) {
	link := &persistent{next: cmp.Or(client.Transport, http.DefaultTransport), report: func(string) {}, clock: serverClock{local: local}}
	c := &Cluster{REST: config, link: link}
	c.guard = &guard{next: link, cluster: c}
	client = &http.Client{Transport: c.guard, Timeout: client.Timeout}
	protobuf := rest.CopyConfig(config)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	protobuf.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	var err error
	if c.Core, err = newClients(protobuf, client); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	return &Handle{c}, nil
}

// OpenFiles reads offline files. A caller that seldom needs more than a few kinds can name those, to be done sooner.
func OpenFiles(paths []string, stdin io.Reader, usual ...Kind) (*Handle, error) {
	files, err := loadOfflineFor(paths, stdin, usual)
	if err != nil {
		return nil, err
	}
	return &Handle{&Cluster{offline: files}}, nil
}

// OnTrouble names who hears that the connection waits, for the server or for a new login. Call it before any request.
func (c *Cluster) OnTrouble(report func(string)) { c.link.report = report }

// Offline reports whether this reads files in place of the API.
func (c *Cluster) Offline() bool { return c.offline != nil }

// NodeCopies lists the copies of configs from nodes' disks that the offline files hold.
func (c *Cluster) NodeCopies() []manifest.Object {
	if c.offline == nil {
		return nil
	}
	return c.offline.nodeCopies
}
