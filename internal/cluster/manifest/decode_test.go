package manifest

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const (
	nodeA     = "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\n"
	nodeB     = "apiVersion: v1\nkind: Node\nmetadata:\n  name: b\n"
	nodeAJSON = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"a"}}`
	nodeBJSON = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"b"}}`
	twoNodes  = nodeA + "---\n" + nodeB
)

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoNodes)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"documents":       twoNodes,
		"CRLF":            strings.ReplaceAll(twoNodes, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(twoNodes, "\n", "\r"),
		"BOM":             "\ufeff" + twoNodes,
		"UTF-16":          utf16,
		"empty documents": "# note\n---\n---\n" + nodeA + "--- # next\n" + nodeB + "...\n---\n",
		"directive":       "%YAML 1.1\n---\n" + twoNodes,
		"two directives":  "%YAML 1.1\n---\n" + nodeA + "...\n%YAML 1.1\n---\n" + nodeB,
		"JSON stream":     nodeAJSON + "\n" + nodeBJSON,
		"JSON in YAML":    nodeAJSON + "\n---\n" + nodeBJSON,
		"JSON array":      "[" + nodeAJSON + "," + nodeBJSON + "]",
		"List":            `{"apiVersion":"v1","kind":"List","items":[` + nodeAJSON + "," + nodeBJSON + "]}",
		"typed list":      `{"apiVersion":"v1","kind":"NodeList","items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			m, err := Load([]string{"-"}, strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, object := range m.Objects {
				got = append(got, object.Kind+"/"+object.Name)
			}
			if !slices.Equal(got, []string{"Node/a", "Node/b"}) {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestBrokenInputNamesTheCause(t *testing.T) {
	for want, input := range map[string]io.Reader{
		"line 8":                strings.NewReader(nodeA + "---\nkind: Node\nmetadata:\n\tname: b\n"),
		"line 5 has more text":  strings.NewReader(nodeA + "-----BEGIN KEY-----\n"),
		"middle of a value":     strings.NewReader(nodeAJSON[:30]),
		`key "kind" already`:    strings.NewReader(nodeA + "kind: Pod\n"),
		"plain text":            strings.NewReader("Error from server"),
		"no Kubernetes object":  strings.NewReader("# nothing\n"),
		"over the limit of 64 ": bytes.NewReader(make([]byte, MaxSize+1)),
	} {
		if _, err := Load([]string{"-"}, input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestUnquotedAnnotationsKeepTheirSpelling(t *testing.T) {
	m, err := Load([]string{"-"}, strings.NewReader(nodeA+"  annotations:\n    version: 0000\n    flag: yes\nspec:\n  unschedulable: true\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"version":"0000"`, `"flag":"yes"`, `"unschedulable":true`} {
		if !strings.Contains(string(m.Objects[0].JSON), want) {
			t.Errorf("no %s in %s", want, m.Objects[0].JSON)
		}
	}
}

func TestAFolderMayHoldOtherDataButNoBrokenManifest(t *testing.T) {
	dir := t.TempDir()
	put := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	put("node.yaml", nodeA)
	put("numbers.json", "[1, 2]")
	put("notes.txt", "apiVersion: [")
	if m, err := Load([]string{dir}, nil); err != nil || len(m.Objects) != 1 {
		t.Fatalf("got %v, %v", m, err)
	}
	put("cut.json", nodeBJSON[:30])
	if _, err := Load([]string{dir}, nil); err == nil || !strings.Contains(err.Error(), "cut.json") {
		t.Errorf("got %v", err)
	}
}

func TestADocumentWithNoSeparatorBeforeItIsNotDropped(t *testing.T) {
	for name, text := range map[string]string{
		"after an end marker":   nodeA + "...\n" + nodeB,
		"after a flow mapping":  "# two\n{kind: Node, metadata: {name: a}}\n" + nodeB,
		"after an indented one": "---\n  kind: Node\n  metadata: {name: a}\n" + nodeB,
		"after one on the ---":  "--- {kind: Node, metadata: {name: a}}\n" + nodeB,
		"after a directive":     nodeA + "%YAML 1.1\n" + nodeB,
		"after a Unicode break": nodeA + "\u2028---\n" + nodeB,
	} {
		if _, err := Load([]string{"-"}, strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "a line of ---") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestALongLastLineWithoutAnEndIsKept(t *testing.T) {
	last := "spec: " + strings.Repeat("x", 4096-len("spec: "))
	m, err := Load([]string{"-"}, strings.NewReader(nodeA+last))
	if err != nil || !strings.Contains(string(m.Objects[0].JSON), `"spec":"xx`) {
		t.Errorf("got %v, %v", m, err)
	}
}

func TestLinesCountFromTheStartOfTheFile(t *testing.T) {
	for before, want := range map[string]string{
		"":                        "standard input:4",
		"---\n":                   "standard input:5",
		"---\n---\n---\n":         "standard input:7",
		"# note\n--- # next\n":    "standard input:6",
		"%YAML 1.1\r\n---\r\n":    "standard input:6",
		nodeA + "...\n---\n\n":    "standard input:11",
		"---\n" + nodeA + "---\n": "standard input:10",
	} {
		m, err := Load([]string{"-"}, strings.NewReader(before+nodeB))
		if err != nil {
			t.Fatal(err)
		}
		if got := m.Objects[len(m.Objects)-1].Where("metadata.name"); got != want {
			t.Errorf("after %q: got %s, want %s", before, got, want)
		}
	}
}

func TestTheNewestTimeMayHaveAnOffset(t *testing.T) {
	for _, stamp := range []string{"08:00:00Z", "08:00:00+00:00", "13:30:00+05:30", "03:00:00-05:00"} {
		if got := newestTime([]byte(`{"creationTimestamp":"2026-03-01T` + stamp + `"}`)).Format(time.RFC3339); got != "2026-03-01T08:00:00Z" {
			t.Errorf("%s: got %s", stamp, got)
		}
	}
}
