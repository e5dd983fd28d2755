package ignition

import (
	"fmt"
	"testing"

	"github.com/clarketm/json"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"pgregory.net/rapid"
)

// someConfig has few names, so that configs often share them.
func someConfig(t *rapid.T) (config types.Config) {
	text := func(values ...string) *string { return rapid.Ptr(rapid.SampledFrom(values), true).Draw(t, "text") }
	flag := func() *bool { return rapid.Ptr(rapid.Bool(), true).Draw(t, "flag") }
	names := func(pattern string) (names []string) {
		for _, n := range rapid.SliceOfNDistinct(rapid.IntRange(0, 5), 0, 3, rapid.ID).Draw(t, "names") {
			names = append(names, fmt.Sprintf(pattern, n))
		}
		return names
	}
	config.Ignition.Version, config.Ignition.Proxy.HTTPProxy = "3.5.0", text("http://a", "http://b")
	for _, path := range names("/etc/%d") {
		file := types.File{Node: types.Node{Path: path, Overwrite: flag(), User: types.NodeUser{Name: text("core", "root")}}}
		file.Contents = types.Resource{Source: text("data:,a", "data:,b"), Compression: text("", "gzip")}
		config.Storage.Files = append(config.Storage.Files, file)
	}
	for _, path := range names(rapid.SampledFrom([]string{"/var/%d", "/var/%d", "/var/%d", "/var/%d", "/etc/%d"}).Draw(t, "folder")) {
		config.Storage.Directories = append(config.Storage.Directories, types.Directory{Node: types.Node{Path: path, Overwrite: flag()}})
	}
	for _, name := range names("%d.service") {
		unit := types.Unit{Name: name, Enabled: flag(), Contents: text("", "a", "b")}
		for _, dropin := range names("%d.conf") {
			unit.Dropins = append(unit.Dropins, types.Dropin{Name: dropin, Contents: text("a", "b")})
		}
		config.Systemd.Units = append(config.Systemd.Units, unit)
	}
	for _, name := range names("user-%d") {
		user := types.PasswdUser{Name: name, PasswordHash: text("a", "b")}
		for _, key := range names("key %d") {
			user.SSHAuthorizedKeys = append(user.SSHAuthorizedKeys, types.SSHAuthorizedKey(key))
		}
		config.Passwd.Users = append(config.Passwd.Users, user)
	}
	return config
}

func TestMergingByEntryGivesWhatTheOperatorsFoldDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.Custom(someConfig), 0, 7).Draw(t, "configs")
		got, want := mergeByEntry(parts), mergeInTurn(parts)
		got.Ignition.Version, want.Ignition.Version = "", ""
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(want)
		if string(gotText) != string(wantText) {
			t.Fatalf("got  %s\nwant %s", gotText, wantText)
		}
	})
}
