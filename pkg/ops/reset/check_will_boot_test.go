package reset

import "testing"

func TestCheckWillBoot(t *testing.T) {
	expect(t, "will-boot", healthy, cases{
		{"healthy", nil, passes},
		{"CRI-O is masked", func(f *facts) { f.disk.vital.Units["crio.service"] = "masked" }, "systemctl unmask crio.service"},
	})
}
