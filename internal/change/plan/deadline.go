package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

const (
	maxRetryDelay = 5 * time.Second
	// realWork is longer than any request that only fails, so an attempt that lasts this long has got somewhere.
	realWork = 2 * time.Minute
)

var errInterrupted = errors.New("interrupted")

func (p *Plan) timeout() time.Duration {
	if p.Untimed {
		return math.MaxInt64
	}
	return cmp.Or(p.options.Timeout, DefaultTimeout)
}

func (p *Plan) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, p.timeout(), fmt.Errorf("timed out after %s", p.timeout()))
}

// attempt is the only way in which a plan does anything, so that all it does has a deadline.
func (p *Plan) attempt(ctx context.Context, step Step) error {
	if !step.Repeats {
		var cancel context.CancelFunc
		ctx, cancel = p.withTimeout(ctx)
		defer cancel()
	}
	return explain(ctx, p.Retry(ctx, step.Do))
}

// explain says why ctx has ended, if it has, in place of "context canceled".
func explain(ctx context.Context, err error) error {
	cause := context.Cause(ctx)
	if err == nil || cause == nil {
		return err
	}
	if errors.Is(cause, context.Canceled) {
		cause = errInterrupted
	}
	if cutOff(ctx, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", cause, err)
}

func cutOff(ctx context.Context, err error) bool {
	return errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))
}

// Retry outlasts conflicts and an API that is away, which is safe because steps are idempotent.
// It gives up once it has met nothing but failure for as long as the timeout.
func (p *Plan) Retry(ctx context.Context, do func(context.Context) error) error {
	return p.retry(ctx, p.timeout(), do)
}

func (p *Plan) retry(ctx context.Context, patience time.Duration, do func(context.Context) error) error {
	var last error
	failing := time.Now()
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, maxRetryDelay) {
		began := time.Now()
		err := do(ctx)
		if time.Since(began) > realWork {
			last, failing = nil, time.Now()
		}
		switch {
		case last != nil && ctx.Err() == context.DeadlineExceeded && cutOff(ctx, err) && time.Since(began) < maxRetryDelay:
			// The deadline cut this attempt short, and the one before says why it was needed.
			return last
		case err == nil || ctx.Err() != nil || !cluster.Transient(err):
			return err
		case time.Since(failing) > patience:
			return fmt.Errorf("timed out after %s: %w", patience, err)
		case delay > time.Second:
			p.Report("trying again after: " + err.Error())
		}
		last = err
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return err
		}
	}
}
