package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster/retry"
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
	if errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)) {
		return cause
	}
	return fmt.Errorf("%w: %w", cause, err)
}

// Retry outlasts conflicts and an API that is away, which is safe because steps are idempotent.
// It gives up once it has met nothing but failure for as long as the timeout.
func (p *Plan) Retry(ctx context.Context, do func(context.Context) error) error {
	return retry.Step(p.timeout(), p.Report).Do(ctx, do)
}
