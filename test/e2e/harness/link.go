//go:build unix

package harness

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
)

// Link is a way to the API server, on loopback, that a test can cut.
type Link struct {
	// URL goes in --server.
	URL string

	mutex sync.Mutex
	up    context.Context
	cut   context.CancelFunc
}

// NewLink returns a working Link, which lasts as long as the test.
func (c Cluster) NewLink() *Link {
	c.T.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(c.T, err)
	link := &Link{URL: "https://" + listener.Addr().String()}
	link.Mend()
	c.T.Cleanup(func() {
		link.Cut()
		Must(c.T, listener.Close())
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go link.carry(client, strings.TrimPrefix(c.Clients.Config.Host, "https://"))
		}
	}()
	return link
}

// Cut drops every connection, and new ones too until Mend.
func (l *Link) Cut() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.cut()
}

// Mend lets new connections through.
func (l *Link) Mend() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.up, l.cut = context.WithCancel(context.Background())
}

func (l *Link) carry(client net.Conn, address string) {
	defer client.Close()
	l.mutex.Lock()
	ctx, done := context.WithCancel(l.up)
	l.mutex.Unlock()
	defer done()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	for _, direction := range [][2]net.Conn{{client, server}, {server, client}} {
		go func() {
			_, _ = io.Copy(direction[0], direction[1])
			done()
		}()
	}
	<-ctx.Done()
}
