package create

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/test/scene"
)

func local(t *testing.T, name, contents string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// made gives each config with its items decoded, and the warnings or the error. The pool is worker unless the options say.
func made(t *testing.T, options Options, edits ...scene.Edit) (text string) {
	t.Helper()
	if options.Pools == nil {
		options.Pools = []string{"worker"}
	}
	result, err := Run(t.Context(), scene.Offline(t, edits...), options)
	if err != nil {
		return "error: " + err.Error()
	}
	for _, config := range result.Configs {
		var decoded mco.Config
		err := json.Unmarshal(config.Object, &decoded)
		items, itemsErr := diff.Items(&decoded)
		if err = cmp.Or(err, itemsErr); err != nil {
			t.Fatal(err)
		}
		text += fmt.Sprintf("<%s butane=%t hashed=%t>", config.Name, config.Butane != "", bytes.Contains(config.Object, []byte("sha512-")))
		for _, item := range items {
			contents, _ := diff.ContentsOf(item)
			text += fmt.Sprintf(" %s %v %q", item.Name, item.Details, contents)
		}
	}
	return text + "\n" + strings.Join(result.Warnings, "\n")
}

func TestAFileArrivesByteForByte(t *testing.T) {
	for _, contents := range []string{
		"", "a", "a\n\n\n", "\na\n", "  a\nb\n", "\ta\n b", "a " +
			"\n\t\n", "a\n---\nb\n...\n", "0644", "null", "yes", "ü\u202e\x1b[0m", "\x00\xff", "a\r\n", "\ufeffa",
		"a\u0085b\u2028", "a\n\tb\n", strings.Repeat("a long line ", 400) + "\n",
	} {
		got := made(t, Options{File: File{Path: "/etc/a", From: local(t, "a", contents), Exact: true}})
		scene.Holds(t, got, fmt.Sprintf("/etc/a [mode 0644] %q\n", contents))
	}
}

func TestWindowsTextGivesTheSameConfig(t *testing.T) {
	const clean = "[Service]\nExecStart=/bin/true\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, saved := range []string{crlf, "\ufeff" + clean, wide} {
		name := local(t, "a.service", saved)
		scene.Holds(t, made(t, Options{File: File{Path: "/etc/a", From: name}}), fmt.Sprintf("%q", clean), "--exact keeps")
		scene.Holds(t, made(t, Options{Units: Units{Files: []string{name}}}), fmt.Sprintf("a.service [] %q", clean))
	}
}

func TestConfigs(t *testing.T) {
	file := func(path, contents string) Options {
		return Options{File: File{Path: path, From: local(t, "a", contents)}}
	}
	named := func(name string, options Options, pools ...string) Options {
		options.Name, options.Pools = name, pools
		return options
	}
	units := func(dropinFor, name, contents string) Options {
		return Options{Units: Units{[]string{local(t, name, contents)}, dropinFor}}
	}
	nosmt := Options{KernelArguments: []string{"nosmt"}}
	private := scene.WorkerSource("60-a", `{config: {ignition: {version: 3.2.0}, storage: {files: [{path: /var/usrlocal/a, mode: 384,
		contents: {source: "data:,a", verification: {hash: sha512-`+strings.Repeat("0", 128)+`}}}]}}}`)
	for name, c := range map[string]struct {
		options Options
		edits   []scene.Edit
		want    []string
	}{
		"one for each role":   {named("", nosmt, "worker", "master"), nil, []string{"<99-master-karg-nosmt", "<99-worker-karg-nosmt", "pool/infra selects"}},
		"none that inherits":  {named("", nosmt, "infra", "worker"), nil, []string{"<99-worker-karg-nosmt", "!infra"}},
		"no such pool":        {named("", nosmt, "wroker"), nil, []string{"error: pool/wroker does not exist"}},
		"one name, two roles": {named("a", nosmt, "worker", "master"), nil, []string{"error:", "put ROLE in --name"}},
		"a bad name":          {named("A_b", nosmt), nil, []string{"error:", "cannot be the name"}},
		"a repeated argument": {nosmt, scene.With(scene.WorkerSource("60-a", "{kernelArguments: [nosmt=force]}")),
			[]string{"60-a has the kernel argument nosmt=force"}},
		"a blank argument": {Options{KernelArguments: []string{" "}}, nil, []string{"error:", "KEY=VALUE"}},
		"a new value": {nosmt, scene.With(scene.WorkerSource("99-worker-karg-nosmt", "{kernelArguments: [nosmt=force]}")),
			[]string{"takes its place"}},
		"a namesake has more": {nosmt, scene.With(scene.WorkerSource("99-worker-karg-nosmt", "{kernelArguments: [nosmt, b]}")),
			[]string{"error:", "argument b"}},
		"overridden": {file("/etc/a", "a"), scene.With(scene.WorkerSource("99-zz", scene.FileSpec("/etc/a", "b"))),
			[]string{"error:", "99-zz comes after"}},
		"a later name wins": {named("99-zzz", file("/etc/a", "a")), scene.With(scene.WorkerSource("99-zz", scene.FileSpec("/etc/a", "b"))),
			[]string{"<99-zzz"}},
		"a script":             {file("/usr/local/bin/a", "#!/bin/sh\n"), nil, []string{"<99-worker-usr-local-bin-a", "mode 0755"}},
		"as the file it hides": {file("/usr/local/a", "b"), scene.With(private), []string{"hashed=true> /var/usrlocal/a [mode 0600]"}},
		"read-only":            {file("/usr/bin/a", "a"), nil, []string{"error:", "read-only"}},
		"relative":             {file("etc/a", "a"), nil, []string{"error:", "not the full path"}},
		"empty stdin":          {Options{File: File{Path: "/etc/a", From: "-"}, Stdin: strings.NewReader("")}, nil, []string{"error: stdin is empty"}},
		"a partial dump":       {nosmt, scene.With(scene.Delete("00-worker")), []string{"error: machineconfig/00-worker, a source"}},
		"a unit":               {units("", "a.timer", "[Timer]\n[Install]\nWantedBy=timers.target\n"), nil, []string{"a.timer [enabled]"}},
		"a drop-in":            {units("crio.service", "30-a.conf", "[Service]\n"), nil, []string{"crio.service.d/30-a.conf []"}},
		"a drop-in alone":      {units("", "30-a.conf", "[Service]\n"), nil, []string{"error:", "extension"}},
		"not a unit":           {units("", "a.service", "hello"), nil, []string{"error:", "is not a unit"}},
		"not a CA":             {Options{CA: local(t, "a.pem", "hello")}, nil, []string{"error:", "no certificate"}},
		"a cut CA":             {Options{CA: local(t, "a.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n")}, nil, []string{"error:", "does not parse"}},
		"a CA with its key":    {Options{CA: local(t, "a.pem", "-----BEGIN PRIVATE KEY-----")}, nil, []string{"error:", "private key"}},
	} {
		t.Run(name, func(t *testing.T) { scene.Holds(t, made(t, c.options, c.edits...), c.want...) })
	}
}

func publicKey(owner string) string {
	key := "\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20" + fmt.Sprintf("%32s", owner)
	return "ssh-ed25519 " + base64.StdEncoding.EncodeToString([]byte(key)) + " " + owner
}

func TestKeys(t *testing.T) {
	old, other, next := publicKey("old"), publicKey("other"), publicKey("next")
	holding := func(name, more string, entry string) scene.Edit {
		return scene.WorkerSource(name, fmt.Sprintf(`{%s config: {ignition: {version: 3.2.0}, passwd: {users: [{name: core, sshAuthorizedKeys: [%q]}]}}}`,
			more, entry))
	}
	both, pub := holding("99-worker-ssh", "", old+"\n"+other+"\n"), func(key string) []string { return []string{local(t, "a.pub", key)} }
	for name, c := range map[string]struct {
		keys  SSHKeys
		pool  string
		edits []scene.Edit
		want  []string
	}{
		"add": {SSHKeys{Add: pub("\ufeff# a\r\n" + next + "\r\n")}, "worker", scene.With(both),
			[]string{"<99-worker-ssh butane=true", old, other, next + `\n"`}},
		"add to a new one": {SSHKeys{Add: pub(next)}, "infra", scene.With(both), []string{"<99-infra-ssh", next, "!" + old}},
		"add again":        {SSHKeys{Add: pub(old)}, "infra", scene.With(both), []string{"error:", "already"}},
		"remove":           {SSHKeys{Remove: pub(old + " with another comment")}, "worker", scene.With(both), []string{other, "!" + old}},
		"by fingerprint":   {SSHKeys{Remove: fingerprintsOf([]string{old})}, "worker", scene.With(both), []string{other, "!" + old}},
		"from each source": {SSHKeys{Remove: pub(old)}, "worker", scene.With(both, holding("60-a", "kernelArguments: [a],", old)),
			[]string{`<60-a butane=false hashed=false> kernelArguments [] "a\n"`, "<99-worker-ssh", "!" + old}},
		"other options": {SSHKeys{Remove: pub(old), Add: pub("restrict " + old)}, "worker", scene.With(holding("99-worker-ssh", "", old)),
			[]string{`"restrict ` + old}},
		"the last":  {SSHKeys{Remove: pub(old)}, "worker", scene.With(holding("99-worker-ssh", "", old)), []string{"error:", "no key left"}},
		"inherited": {SSHKeys{Remove: pub(old)}, "infra", scene.With(both), []string{"error:", "pool/worker would lose it too"}},
		"absent":    {SSHKeys{Remove: pub(next)}, "worker", scene.With(both), []string{"error:", "do not have the key SHA256:"}},
		"private":   {SSHKeys{Add: pub("-----BEGIN OPENSSH PRIVATE KEY-----\nPLANTED")}, "worker", nil, []string{"error:", ".pub file", "!PLANTED"}},
		"cut":       {SSHKeys{Add: pub(next + "\n" + old[:40])}, "worker", nil, []string{"error:", "a.pub:2 is not"}},
	} {
		t.Run(name, func(t *testing.T) {
			scene.Holds(t, made(t, Options{Pools: []string{c.pool}, SSHKeys: c.keys}, c.edits...), c.want...)
		})
	}
}
