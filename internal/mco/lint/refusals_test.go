package lint

import (
	"strings"
	"testing"
)

func TestFilesOnWhichCRIOExits(t *testing.T) {
	const good, bad = "[crio.runtime]\nlog_level = \"debug\"\n", "[crio.runtime]\nlog_level = hunter2\n"
	for file, want := range map[string]string{
		"/etc/crio/crio.conf":                         "CRI-O does not start with /etc/crio/crio.conf, which is not TOML at line 2,",
		"/etc/crio/crio.conf.d/99-logs":               "is not TOML",
		"/etc/containers/registries.conf":             "is not TOML",
		"/etc/containers/registries.conf.d/a.conf":    "is not TOML",
		"/etc/containers/registries.conf.d/README":    "",
		"/etc/containers/registries.conf.d/b/a.conf":  "",
		"/etc/containers/registries.d/signatures.yml": "",
	} {
		expectRefusal(t, file, Failures(nil, withFiles(file, dataURL(bad))), want)
		expectRefusal(t, file, Failures(nil, withFiles(file, dataURL(good))), "")
	}
}

func TestAFileThatIsTooMuchToReadIsNamed(t *testing.T) {
	for contents, file := range map[string]string{
		"#" + strings.Repeat("a", largestKubeletFile): KubeletPath,
		"a: &a text\nb: [*a, *a]":                     KubeletPath,
		strings.Repeat("a.", 10_000) + "a = 1":        "/etc/crio/crio.conf.d/a",
	} {
		config := withFiles(file, dataURL(contents))
		if got := Source(config); len(got) != 1 || got[0].ID != "file-unread" || !strings.Contains(got[0].Field, file) {
			t.Errorf("%s: got %v", file, got)
		}
		expectRefusal(t, file, Failures(nil, config), "")
	}
}
