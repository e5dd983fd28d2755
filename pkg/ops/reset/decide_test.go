package reset

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestThePlanForEachKindOfNode(t *testing.T) {
	next := workerConfig(t, "next")
	var text strings.Builder
	for _, c := range []struct {
		name   string
		change func(*facts)
	}{
		{"healthy", func(*facts) {}},
		{"no target", func(f *facts) { f.target, f.old = nil, nil }},
		{"another config than the pool's", func(f *facts) { f.target, f.targetName = next, next.Name }},
		{"another config, on 4.12", func(f *facts) { f.target = rendered(t, "worker", "4.12.9", "next", "") }},
		{"a paused pool, and an admin's cordon", func(f *facts) {
			f.pool.Spec.Paused = true
			f.record.Cordon = state.ByAdmin
		}},
		{"edited files and leftovers", func(f *facts) {
			f.survey = survey{Reading: &node.Reading{}, edited: []string{chronyPath}}
			f.record.Leftovers = map[string]string{"/etc/half.conf": "sum"}
		}},
		{"a missing config, and a damaged currentconfig", func(f *facts) {
			f.restore = []*missingconfig.Finding{{Name: f.target.Name, Source: "node/b"}}
			f.disk.damaged = true
		}},
		{"a current config that exists nowhere", func(f *facts) {
			f.with(clustertest.Annotated(ondisk.CurrentConfigKey, next.Name))
			f.repoint = f.target.Name
		}},
		{"the daemon fails on the target", func(f *facts) {
			f.with(clustertest.Degraded("read-only file system"), clustertest.Annotated(ondisk.DesiredDrainKey, "drain-"+f.target.Name))
		}},
		{"NotReady", func(f *facts) {
			f.with(clustertest.NotReady)
			f.daemonDown = errors.New("the node is NotReady")
		}},
		{"Ready, without a daemon", func(f *facts) { f.daemonDown = cluster.ErrNoDaemon }},
		{"the only master, NotReady", func(f *facts) {
			f.with(master, clustertest.NotReady, clustertest.Annotated(ondisk.TopologyKey, "SingleReplica"))
			f.daemonDown = errors.New("the node is NotReady")
		}},
		{"a first boot that changes the OS", func(f *facts) {
			f.mode = FirstBoot
			f.daemonDown = cluster.ErrNoDaemon
			f.firstBoot.changesOS = true
		}},
		{"interrupted", (*facts).interrupted},
		{"interrupted in the reboot", func(f *facts) { f.watchOnly = true }},
	} {
		f := healthy(t)
		c.change(f)
		d := decide(f)
		fmt.Fprintf(&text, "== %s\n%s [%s]\n", c.name, d.title, d.effect)
		for _, note := range d.notes {
			fmt.Fprintln(&text, "note:", note)
		}
		for _, warning := range d.warnings {
			fmt.Fprintln(&text, "warning:", warning)
		}
		for i, s := range d.steps {
			fmt.Fprintf(&text, "%d. %s\n", i+1, s.description)
		}
	}
	golden.Assert(t, "decisions", regexp.MustCompile(`([0-9a-f]{4})[0-9a-f]{28}`).ReplaceAllString(text.String(), "$1"))
}

func TestTheTargetOfAReset(t *testing.T) {
	old, next := workerConfig(t, "old").Name, workerConfig(t, "next").Name
	pause := func(f *facts) {
		f.pool.Spec.Paused = true
		f.pool.Spec.Configuration.Name = next
	}
	for _, c := range (cases{
		{"the pool's target", func(f *facts) { f.pool.Spec.Configuration.Name = next }, next},
		{"a pool that has none", func(f *facts) { f.pool.Spec.Configuration.Name = "" }, "has not rendered"},
		{"a named one", func(f *facts) { f.toConfig = next }, next},
		{"its own, in a paused pool", pause, old},
		{"the disk's, if the annotation names none that exists", func(f *facts) {
			pause(f)
			f.with(clustertest.Annotated(ondisk.CurrentConfigKey, "gone"), clustertest.Annotated(ondisk.DesiredConfigKey, "gone"))
		}, old},
		{"a damaged annotation, and no disk", func(f *facts) {
			pause(f)
			f.disk.config = nil
			f.with(clustertest.Annotated(ondisk.CurrentConfigKey, "x; echo"))
		}, "name one with --to-config"},
		{"previous, as the interrupted run found it", func(f *facts) {
			f.toConfig = Previous
			f.earlier = &state.Reset{ToConfig: Previous, Target: next, BootID: "boot-1"}
		}, next},
		{"previous, with records that cannot be read", func(f *facts) {
			f.toConfig = Previous
			f.snapshot.RecordsUnread = errors.New("forbidden")
		}, "could not be read"},
	}) {
		f := healthy(t)
		c.change(f)
		if name, _, err := chooseTarget(f); !strings.Contains(fmt.Sprint(name, err), c.want) {
			t.Errorf("%s: got %q, %v", c.name, name, err)
		}
	}
}

func TestOnlyTheConfigAnnotationsAreWritten(t *testing.T) {
	for _, c := range (cases{
		{"they are right", func(*facts) {}, "0 <nil>"},
		{"another desiredConfig, and the reason", func(f *facts) { f.with(clustertest.Annotated(ondisk.DesiredConfigKey, "bad")) }, "2 <nil>"},
		{"an update has begun", func(f *facts) { f.with(clustertest.UpdatingTo("bad")) }, "just started or is finishing an update"},
		{"that is waived", func(f *facts) {
			f.with(clustertest.UpdatingTo("bad"))
			f.duringDrain = true
		}, "2 <nil>"},
		{"the current config is gone", func(f *facts) {
			f.with(clustertest.Annotated(ondisk.CurrentConfigKey, "gone"))
			f.repoint = f.target.Name
		}, "1 <nil>"},
	}) {
		f := healthy(t)
		c.change(f)
		if got, err := annotationsFor(f, f.node); !strings.Contains(fmt.Sprintln(len(got), err), c.want) {
			t.Errorf("%s: got %v, %v", c.name, got, err)
		}
	}
}
