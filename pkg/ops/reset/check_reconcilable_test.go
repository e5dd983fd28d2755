package reset

import "testing"

func TestCheckReconcilable(t *testing.T) {
	expect(t, "reconcilable", healthy, cases{
		{"a file", func(f *facts) { f.target = workerConfig(t, "next") }, passes},
		{"FIPS", func(f *facts) { f.target = rendered(t, "worker", "4.18.1", "old", `"fips":true,`) }, "changes fips"},
		{"no old config", func(f *facts) { f.old = nil }, notAsked},
	})
}
