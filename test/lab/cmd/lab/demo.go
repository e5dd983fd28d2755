//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/supervisor"
)

// show is a demo in progress. It does nothing more after its first error.
type show struct {
	*lab.Lab
	ctx    context.Context
	env    []string
	client string
	err    error
}

func demo(cmd *cobra.Command, _ []string) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	noRealNodes := lab.RealNodesUnavailable()
	l, err := lab.Start(cmd.Context(), lab.Options{Program: self, Masters: 3, Workers: 2, Simulated: noRealNodes != "", Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Minute)
	defer cancel()
	s := &show{Lab: l, ctx: ctx, env: l.Env(filepath.Dir(self)), client: "oc"}
	if l.Tools.OC == "" {
		s.client = "kubectl"
		fmt.Println("There is no oc on PATH and no conda to fetch one with, so this uses kubectl.")
	}
	s.deletedConfig()
	s.newPool()
	if noRealNodes == "" {
		s.editedFile()
	}
	s.do(func() error { return kube.Until(ctx, func() error { return s.Settled(ctx) }) })
	s.heading("All is well again")
	s.run("get mcp")
	if noRealNodes != "" {
		fmt.Printf("\nLeft out, since %s: reset, the nodes' disks and the search for force files.\n", noRealNodes)
	}
	return s.err
}

func (s *show) deletedConfig() {
	s.heading("1. A rendered config is deleted while nodes use it, and someone tries the force file")
	var old string
	s.do(func() (err error) {
		old, err = s.Rendered(s.ctx, "worker", "")
		return errors.Join(err, s.Pause(s.ctx, "worker", true), s.Apply(s.ctx, []byte(lab.FileConfig("50-motd", "worker", "/etc/motd", "hello\n"))))
	})
	s.do(func() error { return second(s.Rendered(s.ctx, "worker", old)) })
	s.run("delete mc " + old)
	s.do(func() error { return s.ReportUntilMissed(s.ctx, old) })
	if s.Simulated {
		s.run("mco restore-rendered --via daemon --skip-check force-files")
	} else {
		s.onNode("worker-0", "touch "+kube.ForceFile)
		s.run("mco restore-rendered --yes")
	}
	s.run("delete mc 50-motd")
	s.do(func() error {
		return kube.Until(s.ctx, func() error {
			if target, err := s.Rendered(s.ctx, "worker", ""); err != nil || target != old {
				return errors.Join(errors.New("the pool is not back on "+old), err)
			}
			return s.Pause(s.ctx, "worker", false)
		})
	})
}

func (s *show) newPool() {
	s.heading("2. A machine for a new pool has nothing to boot from")
	order := supervisor.Order{Name: "worker-new-0", UserData: "worker-new-user-data",
		Labels: map[string]string{kube.NodeRole + "worker": "", kube.NodeRole + "worker-new": ""}}
	var config string
	s.do(func() error {
		return s.Apply(s.ctx, []byte(lab.FileConfig("50-worker-new", "worker-new", "/etc/pool", "worker-new\n")+"---\n"+lab.CustomPool("worker-new")))
	})
	s.do(func() (err error) {
		if config, err = s.Rendered(s.ctx, "worker-new", ""); err == nil {
			fmt.Println(s.AddNode(s.ctx, order))
		}
		return err
	})
	s.run("mco pool user-data worker-new")
	s.do(func() error { return s.AddNode(s.ctx, order) })
	s.do(func() error { return s.AwaitNode(s.ctx, order.Name, lab.DoneOn(config)) })
	s.run("get node " + order.Name)
	if !s.Simulated {
		s.onNode(order.Name, "cat /etc/pool")
	}
}

func (s *show) editedFile() {
	s.heading("3. Someone edits a managed file by hand")
	s.onNode("worker-1", "echo 'server 192.0.2.1' >/etc/chrony.conf")
	s.awaitDegraded("worker-1", "content mismatch")
	s.run("mco reset node/worker-1 --yes")
	s.onNode("worker-1", "cat /etc/chrony.conf /var/lib/oc-mco/saved/*/files/etc/chrony.conf")
}

func second[T any](_ T, err error) error { return err }

func (s *show) do(step func() error) {
	if s.err == nil {
		s.err = step()
	}
}

func (s *show) heading(text string) {
	s.do(func() error { return second(fmt.Printf("\n== %s ==\n", text)) })
}

func (s *show) run(arguments string) {
	s.do(func() error {
		fmt.Printf("\n$ %s %s\n", s.client, arguments)
		cmd := exec.CommandContext(s.ctx, "sh", "-c", "exec "+s.client+" "+arguments)
		cmd.Env, cmd.Stdout, cmd.Stderr = s.env, os.Stdout, os.Stdout
		return cmd.Run()
	})
}

func (s *show) onNode(node, script string) {
	s.do(func() error {
		output, err := s.Shell(s.ctx, node, script)
		if fmt.Printf("\n%s# %s\n", node, script); output != "" {
			fmt.Println(output)
		}
		return err
	})
}

func (s *show) awaitDegraded(node, reason string) {
	s.do(func() error {
		if err := s.AwaitNode(s.ctx, node, lab.DegradedBy(reason)); err != nil {
			return err
		}
		return second(fmt.Printf("%s is Degraded: %s\n", node, reason))
	})
}
