package reset

import "testing"

func TestCheckConsole(t *testing.T) {
	expect(t, "console", firstBootable, cases{
		{"the default mode", func(f *facts) { f.mode = Reapply }, notAsked},
		{"a first boot", nil, "only its console"},
	})
}
