package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestUnusualKindsAreReadOnlyWhenAskedFor(t *testing.T) {
	const configs = "cluster-scoped-resources/machineconfiguration.openshift.io/machineconfigs/"
	gather := t.TempDir()
	write := func(name, text string) {
		name = filepath.Join(gather, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	count := func(kind Kind) (int, error) {
		handle, err := OpenFiles([]string{gather}, nil, Nodes)
		if err != nil {
			return 0, err
		}
		headers, err := Of(handle).Headers(t.Context(), kind, "")
		return len(headers), err
	}
	expect := func(what string, kind Kind) {
		t.Helper()
		if n, err := count(kind); n != 1 || err != nil {
			t.Errorf("%s: got %d, %v", what, n, err)
		}
	}
	write(configs+"a.yaml", "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: a}}")
	expect("a config, where there is no usual kind", Configs)
	write("cluster-scoped-resources/core/nodes/n.yaml", "{apiVersion: v1, kind: Node, metadata: {name: a}}")
	expect("a config beside a node", Configs)
	write(configs+"b.yaml", "apiVersion: v1\nkind: Other\nmetadata:\n  name: b\n  creationTimestamp: \"2026-03-01T10:00:00Z\"\n"+
		"  deletionTimestamp: \"2026-03-01T11:00:00Z\"\n")
	if handle, err := OpenFiles([]string{gather}, nil, Nodes); err != nil || Of(handle).Now().Format(time.RFC3339) != "2026-03-01T10:00:00Z" {
		t.Errorf("the time is not that of the file which was not parsed (%v)", err)
	}
	write(configs+"cut.yaml", "{apiVersion: machineconfiguration.openshift.io/v1, kind: Mach")
	expect("a node beside a damaged config", Nodes)
	if _, err := count(Configs); err == nil || !strings.Contains(err.Error(), "cut.yaml") {
		t.Errorf("a damaged config gives %v", err)
	}
}
