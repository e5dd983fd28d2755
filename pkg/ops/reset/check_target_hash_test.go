package reset

import "testing"

func TestCheckTargetHash(t *testing.T) {
	expect(t, "target-hash", healthy, cases{
		{"intact", nil, passes},
		{"edited", func(f *facts) { f.target.Name = workerConfig(t, "next").Name }, "does not hash to its name"},
		{"no target", func(f *facts) { f.target = nil }, notAsked},
		{"not captured", func(f *facts) { f.snapshot.Captured.Configs = false }, errNoConfigs.Error()},
	})
}
