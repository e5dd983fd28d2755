//go:build unix

package harness

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Link is a way to the API server, on loopback, that a test can cut or slow down.
type Link struct {
	// URL goes in --server.
	URL string
	// Bytes counts all that has crossed it, both ways.
	Bytes atomic.Int64

	latency time.Duration

	mutex sync.Mutex
	up    context.Context
	cut   context.CancelFunc
}

// NewLink returns a working Link, which lasts as long as the test.
func (c Cluster) NewLink() *Link { return c.NewSlowLink(0) }

// NewSlowLink adds latency to each round trip, that of TCP's handshake too.
func (c Cluster) NewSlowLink(latency time.Duration) *Link {
	c.T.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(c.T, err)
	link := &Link{URL: "https://" + listener.Addr().String(), latency: latency}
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

// CutFor returns at once.
func (l *Link) CutFor(outage time.Duration) {
	l.Cut()
	time.AfterFunc(outage, l.Mend)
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
	connected := time.Now().Add(l.latency)
	for _, direction := range [][2]net.Conn{{client, server}, {server, client}} {
		go func() {
			l.copy(direction[0], direction[1], connected)
			done()
		}()
	}
	<-ctx.Done()
}

// copy goes on reading while data is on its way, as a long wire does.
func (l *Link) copy(to io.Writer, from io.Reader, connected time.Time) {
	type packet struct {
		data []byte
		sent time.Time
	}
	wire := make(chan packet, 4096)
	go func() {
		defer close(wire)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if l.Bytes.Add(int64(n)); err != nil {
				return
			}
			wire <- packet{bytes.Clone(buffer[:n]), time.Now()}
		}
	}()
	for p := range wire {
		<-time.After(max(time.Until(p.sent), time.Until(connected)) + l.latency/2)
		if _, err := to.Write(p.data); err != nil {
			return
		}
	}
}
