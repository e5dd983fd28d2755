package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	// commandTimeout keeps one hung node from holding up the rest.
	commandTimeout = 3 * time.Minute
	maxOutput      = 256 << 20
	scriptPrelude  = "export LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin\n"
)

// shell is root in a node's own file system.
type shell interface {
	// bash runs a script. Data goes in as arguments or stdin, never as code.
	bash(ctx context.Context, script string, stdin []byte, arguments ...string) ([]byte, error)
}

// collect bounds a command's time and output, and adds its stderr to an error.
func collect(ctx context.Context, command func(ctx context.Context, stdout, stderr io.Writer) error) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stdout, stderr boundedBuffer
	err := command(ctx, &stdout, &stderr)
	switch said := strings.TrimSpace(stderr.data.String()); {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("no answer within %s", commandTimeout)
	case err != nil && said != "":
		// The cause comes last, after any login banner.
		return nil, fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(said[max(0, len(said)-500):]), " "))
	}
	return stdout.data.Bytes(), err
}

type boundedBuffer struct{ data bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxOutput {
		return 0, errors.New("the node's answer is too large")
	}
	return b.data.Write(p)
}

// brokenStream is a failure of the way to a command, as opposed to one of the command. It hides
// its cause, since a kubelet that does not answer would pass for an outage of the API.
type brokenStream struct {
	error
	// midway is set if the stream had been opened.
	midway bool
}

var errCutShort = brokenStream{errors.New("the node's answer was cut short"), true}
