package ondisk

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

func TestBootBlockers(t *testing.T) {
	const managedKubelet = `{"name":"kubelet.service","enabled":true,"contents":"[Install]\nWantedBy=multi-user.target"}`
	for _, c := range []struct{ units, crio, kubelet, want string }{
		{managedKubelet, "disabled", "enabled", ""},
		{managedKubelet, "masked-runtime", "masked", ""},
		{managedKubelet, "masked", "enabled", "unmask crio.service"},
		{`{"name":"crio.service","mask":false}`, "masked", "enabled", ""},
		{`{"name":"crio.service","mask":true}`, "enabled", "enabled", "config masks"},
		{`{"name":"kubelet.service","enabled":false}`, "enabled", "enabled", "config disables"},
		{"", "enabled", "disabled", "enable kubelet.service"},
		{"", "enabled", "enabled-runtime", "kubelet.service is enabled-runtime"},
		{managedKubelet, "enabled", "enabled-runtime", ""},
	} {
		config, err := ignition.Parse([]byte(`{"ignition":{"version":"3.2.0"},"systemd":{"units":[` + c.units + `]}}`))
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(BootBlockers(config, Disk{Units: map[string]string{"crio.service": c.crio, KubeletUnit: c.kubelet}}), "; ")
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestARebootNeedsEveryUnitThatTheConfigEnables(t *testing.T) {
	const fine = "<nil>"
	entries := unitEntries(t, "", "{name: kubelet.service, enabled: true, "+wanted+"}, {name: network.service, enabled: true, "+wanted+"}, "+
		"{name: pacemaker.service, enabled: true}, {name: off.service, enabled: false}")
	for _, c := range []struct {
		unit, state string
		pacemaker   bool
		want        string
	}{
		{KubeletUnit, "enabled", false, fine},
		{KubeletUnit, "disabled", false, "kubelet.service is disabled"},
		{KubeletUnit, "enabled-runtime", false, "kubelet.service is enabled-runtime"},
		{KubeletUnit, "disabled", true, fine},
		{KubeletUnit, "masked", true, "kubelet.service is masked"},
		{KubeletUnit, "", true, "systemctl does not say whether kubelet.service is enabled"},
		{"crio.service", "masked", false, "crio.service is masked"},
		{"crio.service", "", false, "systemctl does not say whether crio.service is enabled"},
		{"network.service", "disabled", true, "network.service is disabled"},
		{"network.service", "", false, "systemctl does not say whether network.service is enabled"},
		{"pacemaker.service", "disabled", true, fine},
		{"pacemaker.service", "disabled", false, "pacemaker.service is disabled"},
		{"pacemaker.service", "", false, fine},
	} {
		disk := nodeWith(entries, "disabled", nil)
		disk.Units[c.unit], disk.Pacemaker = c.state, c.pacemaker
		if got := fmt.Sprint(disk.RebootProblem(entries)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
