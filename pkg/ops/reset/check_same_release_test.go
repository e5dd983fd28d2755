package reset

import "testing"

func TestCheckSameRelease(t *testing.T) {
	expect(t, "same-release", healthy, cases{
		{"the same", func(f *facts) { f.target = workerConfig(t, "next") }, passes},
		{"another", func(f *facts) { f.target = rendered(t, "worker", "4.19.0", "next", "") }, "never crosses releases"},
		{"no old config", func(f *facts) { f.old = nil }, notAsked},
	})
}
