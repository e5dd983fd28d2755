package diff

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAMaskedDiffHasTheLinesOfTheRealOne(t *testing.T) {
	line := rapid.SampledFrom([]string{"a=b\n", "c\n", "\n", "password=MARKER1\n", "password=MARKER2\n", "psk=MARKER1\r\n", "token=MARKER3 \n"})
	file := rapid.SliceOfN(line, 0, 30)
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string) []byte {
			return []byte(strings.Join(file.Draw(t, name), "") + rapid.SampledFrom([]string{"", "end", "pin=MARKER1"}).Draw(t, "last"))
		}
		old, next := draw("old"), draw("next")
		masked, whole := OnDisk("/etc/a", 0o644, old, next, false), OnDisk("/etc/a", 0o644, old, next, true)
		want := strings.NewReplacer("MARKER1", "xxxxx", "MARKER2", "xxxxx", "MARKER3", "xxxxx").Replace(whole.Diff)
		if got := strings.ReplaceAll(masked.Diff, "-changed", ""); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestALineThatIsSecretOnOneSideIsMaskedOnBoth(t *testing.T) {
	const key = "MARKER\n"
	for _, sides := range [][2]string{{"-----BEGIN PRIVATE KEY-----\n" + key, key}, {key, "-----BEGIN PRIVATE KEY-----\n" + key}} {
		if diff := OnDisk("/etc/a", 0o644, []byte(sides[0]), []byte(sides[1]), false).Diff; diff == "" || strings.Contains(diff, "MARKER") {
			t.Errorf("got %q", diff)
		}
	}
}

func TestABinarySecretGivesNoChecksum(t *testing.T) {
	notes := OnDisk("/etc/a", 0o400, []byte("\x00a"), []byte("\x00b"), false).Notes
	if got := strings.Join(notes, ""); got != "binary: 2 bytes (secret) -> 2 bytes (secret)" {
		t.Errorf("got %q", got)
	}
}
