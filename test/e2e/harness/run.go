//go:build unix

// Package harness runs the built plugin the way a user does.
package harness

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

// Bin is the folder that make build, make lab-image and make lab fill.
func Bin(names ...string) string { return fixtures.Checkout(append([]string{"bin"}, names...)...) }

// output can be read while a program writes to it.
type output struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.String()
}

// Process is a command that was started.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr output
}

// Start runs a command, found on the PATH of env, without a terminal.
func Start(t testing.TB, env []string, command ...string) *Process {
	t.Helper()
	ctx := t.Context()
	if ctx.Err() != nil {
		// The test is cleaning up.
		ctx = Cluster{}.Ctx()
	}
	p := &Process{Cmd: exec.CommandContext(ctx, "env", command...), t: t}
	p.Env, p.Stdout, p.Stderr = env, &p.stdout, &p.stderr
	Must(t, p.Start())
	return p
}

// Out is what the command has printed on stdout.
func (p *Process) Out() string { return p.stdout.String() }

// Said is what the command has printed on stderr, then on stdout.
func (p *Process) Said() string { return p.stderr.String() + p.Out() }

// Exits waits, and demands an exit code and each of the texts.
func (p *Process) Exits(code int, texts ...string) *Process {
	p.t.Helper()
	_ = p.Wait()
	if got := p.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%v exited with %d, want %d:\n%s", p.Args[1:], got, code, p.Said())
	}
	for _, text := range texts {
		if !strings.Contains(p.Said(), text) {
			p.t.Fatalf("%v did not say %q:\n%s", p.Args[1:], text, p.Said())
		}
	}
	return p
}

// Succeeds demands exit code 0.
func (p *Process) Succeeds(texts ...string) *Process {
	p.t.Helper()
	return p.Exits(0, texts...)
}

// Fails demands exit code 2.
func (p *Process) Fails(texts ...string) *Process {
	p.t.Helper()
	return p.Exits(2, texts...)
}

// Decode parses JSON.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in: %s", err, text)
	}
	return value
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test, and lets it go on, unless two values are the same.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// File writes a temporary file and returns its path.
func File(t testing.TB, name, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}
