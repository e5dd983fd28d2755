package supervisor

import (
	"context"
	"errors"
	"net"
	"os"
	"regexp"

	"github.com/oc-mco/oc-mco/test/lab/operator"
	"github.com/oc-mco/oc-mco/test/lab/sim"
)

var poolInPointer = regexp.MustCompile(`/config/([^"]+)"`)

// runSimulated needs no root: everything listens on free loopback ports.
func runSimulated(ctx context.Context, spec Spec) error {
	where := addresses{host: "127.0.0.1"}
	var held []net.Listener
	for _, port := range []*string{&where.apiPort, &where.etcdPort, &where.etcdPeerPort, &where.serverPort} {
		listener, err := net.Listen("tcp", where.host+":0")
		if err != nil {
			return err
		}
		_, *port, _ = net.SplitHostPort(listener.Addr().String())
		held = append(held, listener)
	}
	for _, listener := range held {
		if err := listener.Close(); err != nil {
			return err
		}
	}
	where.forClients = net.JoinHostPort(where.host, where.apiPort)
	if err := os.WriteFile(spec.Path(TierFile), []byte("simulated nodes"), 0o644); err != nil {
		return err
	}
	return runCluster(ctx, spec, where, func(ctx context.Context, c *controlPlane, o *operator.Operator) bootFunc {
		fleet := sim.Start(ctx, c.Clients)
		return func(ctx context.Context, order Order, userData []byte) error {
			pool := poolInPointer.FindSubmatch(userData)
			if pool == nil {
				return errors.New("the user-data names no pool")
			}
			served, err := o.Served(string(pool[1]))
			if err == nil {
				go fleet.Run(ctx, order.Name, served)
			}
			return err
		}
	})
}
