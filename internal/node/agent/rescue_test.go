//go:build linux

package agent

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestTheConsolePutsTheAnnotationsBackOnlyIfItChangedNoFile(t *testing.T) {
	for name, c := range map[string]struct {
		files     map[string]string
		systemctl string
		fails     bool
		want      string
	}{
		"all goes well":               {nil, "", false, "next"},
		"the old file can't be saved": {map[string]string{ondisk.StateDir: "no folder"}, "", true, "old"},
		"a later step fails":          {nil, "daemon-reload) exit 1 ;;", true, "next"},
	} {
		t.Run(name, func(t *testing.T) {
			playSystemd(t, c.systemctl)
			var stored ownNode
			stored.Metadata.Annotations = map[string]string{ondisk.CurrentConfigKey: "old", ondisk.DesiredConfigKey: "old"}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_ = json.NewDecoder(r.Body).Decode(&stored)
				_ = json.NewEncoder(w).Encode(stored)
			}))
			defer server.Close()
			node := &ownNode{connection: &connection{client: server.Client(), server: server.URL}}
			node.Metadata.Annotations = maps.Clone(stored.Metadata.Annotations)

			h := newHost(t, c.files)
			request := ondisk.Request{SaveAs: "job", Write: []ondisk.Write{write("/etc/a", "a")}, Reload: true}
			err := host{h.root}.annotateAndApply(rescuePlan{Rescue: ondisk.Rescue{Target: &ondisk.Rendered{Name: "next"}}, node: node, end: complete}, request)
			want := map[string]string{ondisk.CurrentConfigKey: c.want, ondisk.DesiredConfigKey: c.want}
			if (err != nil) != c.fails || !maps.Equal(stored.Metadata.Annotations, want) {
				t.Errorf("got %v, with %v", err, stored.Metadata.Annotations)
			}
		})
	}
}
