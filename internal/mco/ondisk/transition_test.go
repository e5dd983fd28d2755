package ondisk

import (
	"slices"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

func TestReleasesAreComparedByTheBestThatBothConfigsTell(t *testing.T) {
	for name, c := range map[string]struct {
		old, next Origin
		refused   bool
	}{
		"one release, another image":  {Origin{"4.18.1", "a", "x"}, Origin{"4.18.1", "a", "y"}, false},
		"two releases":                {Origin{"4.18.1", "a", "x"}, Origin{"4.18.2", "a", "x"}, true},
		"no release, and two builds":  {Origin{"", "a", "x"}, Origin{"4.18.2", "b", "x"}, true},
		"no release, and one build":   {Origin{"", "a", "x"}, Origin{"4.18.2", "a", "y"}, false},
		"no build, and two images":    {Origin{"", "", "x"}, Origin{"4.18.2", "a", "y"}, true},
		"the metadata of one is gone": {Origin{}, Origin{"4.18.2", "a", ""}, false},
	} {
		if err := ReleaseProblem("old", c.old, "next", c.next, "wait"); (err != nil) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
		if err := ReleaseProblem("same", c.old, "same", c.next, "wait"); err != nil {
			t.Errorf("%s: a config is refused as its own target: %v", name, err)
		}
	}
}

func TestARescueRefusesWhatTheDaemonWould(t *testing.T) {
	config := func(name, storage string, fips bool) *Rendered {
		parsed, err := ignition.Parse([]byte(`{"ignition":{"version":"3.2.0"},"storage":{` + storage + `}}`))
		if err != nil {
			t.Fatal(err)
		}
		return &Rendered{Name: name, Ignition: parsed, OS: OS{FIPS: fips}}
	}
	for name, c := range map[string]struct {
		target  *Rendered
		refused bool
	}{
		"a file":         {config("next", `"files":[{"path":"/etc/a"}]`, false), false},
		"the force file": {config("next", `"files":[{"path":"`+ForceFilePath+`"}]`, false), true},
		"a directory":    {config("next", `"directories":[{"path":"/etc/a"}]`, false), true},
		"FIPS":           {config("next", "", true), true},
	} {
		verdicts := Rescue{Old: config("old", "", false), Target: c.target}.Verdicts()
		if slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Check == "reconcilable" && v.Problem != nil }) != c.refused {
			t.Errorf("%s: got %v", name, verdicts)
		}
	}
}
