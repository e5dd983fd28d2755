package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

const (
	cleanupTimeout = 30 * time.Second
	maxRetryDelay  = 5 * time.Second
)

// ErrNotConfirmed says that a change needed confirmation and nobody could be asked.
var ErrNotConfirmed = errors.New("this change disrupts or deletes, and was not confirmed")

// Execute shows the plan and, unless a check failed or it is a dry run, carries it out.
func (p *Plan) Execute(ctx context.Context) error {
	err := p.execute(ctx)
	if err == nil && p.options.DryRun == "" {
		reap(ctx, p.cluster)
	}
	return err
}

func (p *Plan) execute(ctx context.Context) error {
	if ctx.Err() != nil {
		return errors.New("interrupted, and nothing was changed")
	}
	if permissions := p.Permissions(); len(permissions) > 0 && !p.cluster.Offline() {
		p.Check("permissions", p.cluster.Authorize(ctx, permissions))
	}
	if p.options.Show != nil {
		p.options.Show(p.Summary)
	}
	if err := p.refusal(); err != nil || len(p.steps) == 0 || p.options.DryRun == DryRunClient {
		return err
	}
	if p.options.DryRun == DryRunServer {
		return p.Rehearse(ctx)
	}
	for _, risk := range p.risks {
		if p.Skips(risk.Check) {
			continue
		}
		if err := p.options.ConfirmRisk(risk.Check, risk.Text); err != nil {
			return err
		}
	}
	if p.Deletes || len(p.Disrupts) > 0 {
		if p.options.Confirm == nil {
			return ErrNotConfirmed
		}
		if err := p.options.Confirm(p.Summary); err != nil {
			return err
		}
	}
	return p.run(ctx)
}

// Permissions lists what the steps and the Leases need.
func (p *Plan) Permissions() []cluster.Permission {
	permissions := slices.Clone(p.permissions)
	if len(p.Locks) > 0 {
		permissions = append(permissions, LeasePermissions...)
	}
	seen := map[cluster.Permission]bool{}
	return slices.DeleteFunc(permissions, func(permission cluster.Permission) bool {
		repeated := seen[permission]
		seen[permission] = true
		return repeated
	})
}

// Rehearse has the server admit the writes of the steps, and store none.
func (p *Plan) Rehearse(ctx context.Context) error {
	for _, step := range p.steps {
		if step.Rehearse == nil {
			continue
		}
		err := step.Rehearse(ctx)
		for attempt := 0; attempt < 3 && cluster.Transient(err); attempt++ {
			err = step.Rehearse(ctx)
		}
		if err != nil {
			return fmt.Errorf("the server would refuse the step %q: %w", step.Description, err)
		}
	}
	return nil
}

func (p *Plan) run(parent context.Context) error {
	timeout := cmp.Or(p.options.Timeout, DefaultTimeout)
	if p.StepsKeepTime {
		timeout = math.MaxInt64
	}
	ctx, cancel := context.WithTimeoutCause(parent, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	ctx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	explain := func(err error) error {
		cause := context.Cause(ctx)
		if parent.Err() != nil {
			cause = errors.New("interrupted")
		}
		switch {
		case cause == nil:
			return err
		case errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)):
			return cause
		}
		return fmt.Errorf("%w: %w", cause, err)
	}
	if p.Evict != nil {
		if err := p.Retry(ctx, p.Evict); err != nil {
			return explain(err)
		}
	}
	held, release, err := p.lock(ctx, lose)
	defer release()
	if err == nil && p.Recheck != nil {
		err = p.Retry(held, p.Recheck)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", explain(err))
	}
	for i, step := range p.steps {
		p.Report(fmt.Sprintf("[%d/%d] %s", i+1, len(p.steps), step.Description))
		if err := p.Retry(held, step.Do); err != nil {
			return p.abandon(ctx, fmt.Errorf("step %d of %d: %w", i+1, len(p.steps), explain(err)))
		}
	}
	return nil
}

// Retry outlasts conflicts and an API that is away, which is safe because steps are idempotent.
func (p *Plan) Retry(ctx context.Context, do func(context.Context) error) error {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, maxRetryDelay) {
		err := do(ctx)
		if err == nil || ctx.Err() != nil || !cluster.Transient(err) {
			return err
		}
		if delay > time.Second {
			p.Report("trying again after: " + err.Error())
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return err
		}
	}
}

func (p *Plan) abandon(ctx context.Context, cause error) error {
	// Whoever took the Lease now owns the state, so it must be left alone.
	if p.Abandon == nil || errors.Is(context.Cause(ctx), errLeaseLost) {
		return fmt.Errorf("%w\nRun the same command again to carry on", cause)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return fmt.Errorf("%w\n%s", cause, p.Abandon(ctx))
}
