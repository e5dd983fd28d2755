package reset

import "testing"

func TestCheckTargetPool(t *testing.T) {
	expect(t, "target-pool", healthy, cases{
		{"its own", nil, passes},
		{"another pool's", func(f *facts) { f.target = rendered(t, "infra", "4.18.1", "old", "") }, "is for pool/infra"},
		{"that of the pool it is leaving", func(f *facts) { f.pool.Name = "infra" }, passes},
		{"a master's", func(f *facts) { f.target = rendered(t, "master", "4.18.1", "old", "") }, notAsked},
	})
}
