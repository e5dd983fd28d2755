package preflight

import "testing"

func TestCredentials(t *testing.T) {
	edited := []string{"/etc/kubernetes/kubelet-ca.crt"}
	for want, nodes := range map[string][]Overwrite{
		"":                {{Node: "a"}},
		"a, b: ":          {{Node: "a", Credentials: edited}, {Node: "b", Credentials: edited}},
		"Adopt it.":       {{Node: "a", Credentials: edited, Keep: "Adopt it."}},
		"a: A key stops.": {{Node: "a", LockOut: "A key stops."}},
	} {
		refuses(t, Repair, "credentials", nodes, want)
	}
}
