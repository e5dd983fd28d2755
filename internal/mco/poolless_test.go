package mco

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestNodesOfNoPoolGoOneAtATime(t *testing.T) {
	for _, c := range []struct{ name, nodes, take, windows, unconfigured, refusal string }{
		{name: "one", nodes: "w1 w2", take: "w1"},
		{name: "two", nodes: "w1 w2", take: "w1 w2", refusal: "would go at once"},
		{name: "another is out", nodes: "w1 w2:cordoned", take: "w1", refusal: "w2 is cordoned"},
		{name: "another is updating", nodes: "w1 w2:targeted", take: "w1", refusal: "w2 is updating"},
		{name: "another was never configured", nodes: "w1 w2", take: "w1", unconfigured: "w2"},
		{name: "a Windows node does not count", nodes: "w1 w2:down", take: "w1", windows: "w2"},
		{name: "and never goes", nodes: "w1 w2", take: "w2", windows: "w2", refusal: "node/w2 runs Windows"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := snapshotOf(c.nodes)
			s.Pools = nil
			for _, node := range named(s, c.windows) {
				node.Labels[corev1.LabelOSStable] = "windows"
			}
			for _, node := range named(s, c.unconfigured) {
				clear(node.Annotations)
			}
			wantRefusal(t, s.Admit(named(s, c.take), Etcd{}), c.refusal)
		})
	}
}

func TestTextThatIsNoNameIsDamageAndNotAMissingConfig(t *testing.T) {
	for text, damaged := range map[string]bool{"--server=https://x": true, "x; echo": true, "a\nb": true, "rendered-worker-1": false, "": false} {
		s := snapshotOf("w1")
		node := s.Nodes[0]
		node.Annotations[ondisk.CurrentConfigKey], node.Annotations[ondisk.DesiredConfigKey] = text, ""
		err := node.Damage()
		if (err != nil) != damaged || (damaged && (!strings.Contains(err.Error(), "currentConfig") || strings.Contains(err.Error(), text))) {
			t.Errorf("%q: got %v", text, err)
		}
		if missing := s.MissingConfigs(); (len(missing) > 0) != (!damaged && text != "") {
			t.Errorf("%q: missing are %q", text, missing)
		}
	}
}

func TestAddressPassesOverTextThatIsNoAddress(t *testing.T) {
	node := snapshotOf("w1").Nodes[0]
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "--server=x"}, {Type: corev1.NodeInternalDNS, Address: "w1.internal"}}
	if got := node.Address(); got != "w1.internal" {
		t.Errorf("got %q", got)
	}
}
