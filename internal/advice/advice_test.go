package advice_test

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/oc-mco/oc-mco/internal/advice"
)

func TestSpelling(t *testing.T) {
	var oc advice.Client
	prod := advice.Client{Kubectl: true, Flags: []string{"--context=my prod"}}
	for want, command := range map[string]advice.Command{
		"oc mco reset node/a.b --to-config c":                   oc.MCO("reset node/{name} --to-config {name}", "a.b", "c"),
		"oc mco pool remove-node infra a b":                     oc.MCO("pool remove-node {name} {name...}", "infra", "a", "b"),
		"oc mco reset --host fd00::1":                           oc.MCO("reset --host {address}", "fd00::1"),
		"oc mco show pool/a '/etc/a b;'":                        oc.MCO("show pool/{name} {path}", "a", "/etc/a b;"),
		`oc patch mcp a -p '{"spec":{"paused":true}}'`:          oc.Kube(`patch mcp {name} -p {"spec":{"paused":true}}`, "a"),
		"kubectl mco doctor '--context=my prod'":                prod.MCO("doctor"),
		"kubectl uncordon a '--context=my prod'":                prod.Kube("adm uncordon {name}", "a"),
		"oc debug node/a '--context=my prod' -- x --k=1 --k=-2": prod.OC("debug node/{name} -- x --k={text...}", "a", "1", "-2"),
		"kubectl mco reset --context 'a b'":                     prod.Typed([]string{"reset", "--context", "a b"}),
		"oc get a && oc get b && oc get c":                      oc.Kube("get a").Then(oc.Kube("get b"), oc.Kube("get c")),
		"butane FILE | oc mco show -":                           advice.Local("butane FILE").Into(oc.MCO("show -")),
		`ssh core@a 'sudo cat '"'"'/a b'"'"''`:                  advice.Local("cat {path}", "/a b").OverSSH("a"),
		`oc logs "$(oc get pods)"`:                              oc.Kube("logs").Taking(oc.Kube("get pods")),
	} {
		if got, err := command.Line(); got != want || err != nil || command.String() != "`"+want+"`" {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestAValueThatIsNotWhatItShouldBeGivesNoCommand(t *testing.T) {
	var oc advice.Client
	for what, command := range map[string]advice.Command{
		"a flag for a name":     oc.MCO("restore-rendered {name}", "--server=https://example.com"),
		"code for a name":       oc.MCO("restore-rendered {name}", "x; echo"),
		"no name":               oc.MCO("restore-rendered {name}", ""),
		"a name and a newline":  oc.MCO("restore-rendered {name}", "x\n"),
		"one bad name of many":  oc.MCO("restore-rendered {name...}", "x", "-y"),
		"a flag for an address": oc.MCO("reset --host {address}", "-oProxyCommand=x"),
		"an address's zone":     oc.MCO("reset --host {address}", "fe80::1%$(x)"),
		"a flag for a host":     advice.Local("true").OverSSH("-oProxyCommand=x"),
		"a bad remote path":     advice.Local("cat {path}", "etc").OverSSH("a"),
		"a relative path":       oc.MCO("show pool/a {path}", "etc"),
		"a flag for text":       oc.MCO("preview -f {text}", "--yes"),
		"a control code":        oc.MCO("preview -f {text}", "a\x1b[2J"),
		"a backtick":            oc.MCO("preview -f {text}", "a`b"),
		"a bad label":           oc.Kube("label node a {label}-", "a b"),
		"a sign":                oc.MCO("rollout undo --to-revision {number}", "-1"),
		"too few values":        oc.MCO("diff {name} {name}", "a"),
		"too many values":       oc.MCO("doctor", "a"),
		"part of a chain":       oc.MCO("doctor").Then(oc.MCO("show {name}", "?"), oc.MCO("status")),
	} {
		if line, err := command.Line(); line != "" || err == nil || strings.Contains(command.String(), "oc ") {
			t.Errorf("%s: got %q, %v, %s", what, line, err, command)
		}
	}
}

func TestAShellReadsTextBackAsOneWord(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no POSIX shell")
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune(`a é'"\$(){}[]*?~#!&|;<>=-`))).Draw(t, "text")
		line, err := advice.Local("printf [%s] x{text}", text).Line()
		if err != nil {
			t.Fatal(err)
		}
		if out, err := exec.Command("sh", "-c", line).Output(); string(out) != "[x"+text+"]" {
			t.Fatalf("%s printed %q, %v", line, out, err)
		}
	})
}
