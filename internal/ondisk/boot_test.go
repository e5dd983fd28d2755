package ondisk

import (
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
	} {
		config, err := ignition.Parse([]byte(`{"ignition":{"version":"3.2.0"},"systemd":{"units":[` + c.units + `]}}`))
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(BootBlockers(config, map[string]string{"crio.service": c.crio, KubeletUnit: c.kubelet}), "; ")
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
