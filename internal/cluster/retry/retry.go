// Package retry is the one place that decides whether, and when, failed work is done again.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	defaultDelay    = 50 * time.Millisecond
	defaultMaxDelay = 5 * time.Second
	// realWork is longer than any request that only fails, so an attempt that lasts this long has made progress.
	realWork = 2 * time.Minute
)

// Policy says how long work is retried. The zero value retries a Transient error until the context ends.
// No policy retries a PermanentError.
type Policy struct {
	// If picks the errors to retry, in place of Transient.
	If func(error) bool
	// Attempts and Timeout are no limit when they are zero. Timeout does not cut an attempt short.
	Attempts int
	Timeout  time.Duration
	// Delay is the first pause, which doubles up to MaxDelay. They default to 50 milliseconds and 5 seconds.
	Delay, MaxDelay time.Duration
	// OnRetry is called before each pause.
	OnRetry func(err error, delay time.Duration)

	// progressRestarts starts Timeout again after an attempt that did real work.
	progressRestarts bool
}

var (
	// Briefly is for work that has no step of a plan to wait for it.
	Briefly = Policy{Attempts: 4, Delay: 200 * time.Millisecond}
	// OnConflict is for a read followed by a write with a precondition.
	OnConflict = Policy{If: apierrors.IsConflict, Attempts: 6, Delay: 10 * time.Millisecond}
)

// Step is for idempotent work that has to outlast conflicts and an API outage. It gives up once it has met
// nothing but failure for as long as the timeout, and reports the failures once the pauses are over a second.
func Step(timeout time.Duration, report func(string)) Policy {
	return Policy{Timeout: timeout, progressRestarts: true, OnRetry: func(err error, delay time.Duration) {
		if delay > time.Second {
			report("trying again after: " + err.Error())
		}
	}}
}

// Do calls work until it succeeds, the policy gives up or ctx ends. It returns the error of work, never that of ctx.
func (p Policy) Do(ctx context.Context, work func(context.Context) error) error {
	var last error
	failingSince := time.Now()
	delay := cmp.Or(p.Delay, defaultDelay)
	for attempt := 1; ; attempt++ {
		began := time.Now()
		err := work(ctx)
		if p.progressRestarts && time.Since(began) > realWork {
			last = nil
			failingSince = time.Now()
		}
		switch {
		case last != nil && cutByDeadline(ctx, err) && time.Since(began) < defaultMaxDelay:
			// The deadline cut this attempt short, and the one before says why it was needed.
			return last
		case err == nil || ctx.Err() != nil || attempt == p.Attempts || !p.retries(err):
			return err
		case p.Timeout > 0 && time.Since(failingSince) > p.Timeout:
			return fmt.Errorf("timed out after %s: %w", p.Timeout, err)
		}
		if p.OnRetry != nil {
			p.OnRetry(err, delay)
		}
		if !Sleep(ctx, delay) {
			return err
		}
		last = err
		delay = min(2*delay, cmp.Or(p.MaxDelay, defaultMaxDelay))
	}
}

func (p Policy) retries(err error) bool {
	if p.If == nil {
		return Transient(err)
	}
	return !isPermanent(err) && p.If(err)
}

func cutByDeadline(ctx context.Context, err error) bool {
	return errors.Is(ctx.Err(), context.DeadlineExceeded) && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}

// Sleep reports false if ctx ended first.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// PermanentError is a failure that another attempt will not cure, whatever its cause looks like.
type PermanentError struct{ Err error }

func (e *PermanentError) Error() string { return e.Err.Error() }
func (e *PermanentError) Unwrap() error { return e.Err }

// Permanent marks an error as a PermanentError, and leaves nil as it is.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &PermanentError{err}
}

// isPermanent reports whether err is or wraps a PermanentError.
func isPermanent(err error) bool {
	_, permanent := errors.AsType[*PermanentError](err)
	return permanent
}

// Transient reports whether doing the same again, from a fresh read, may succeed.
func Transient(err error) bool {
	if err == nil || isPermanent(err) {
		return false
	}
	var network *net.OpError
	return apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err) ||
		errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || connectionBroke(err)
}

// brokenConnections start the errors that net/http does not export.
var brokenConnections = []string{
	"stream error: ", "http2: client connection", "http2: server sent GOAWAY",
	"http: server closed idle connection", "net/http: TLS handshake timeout",
}

// connectionBroke looks only at the first cause, since the text around it may come from a node.
func connectionBroke(err error) bool {
	if joined, several := err.(interface{ Unwrap() []error }); several {
		return slices.ContainsFunc(joined.Unwrap(), connectionBroke)
	} else if cause := errors.Unwrap(err); cause != nil {
		return connectionBroke(cause)
	}
	return slices.ContainsFunc(brokenConnections, func(start string) bool { return strings.HasPrefix(err.Error(), start) })
}
