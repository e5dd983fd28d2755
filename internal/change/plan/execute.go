package plan

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/lock"
)

const cleanupTimeout = 30 * time.Second

// ErrNotConfirmed says that a change needed confirmation and nobody could be asked.
var ErrNotConfirmed = errors.New("this change disrupts or deletes, and was not confirmed")

// Execute shows the plan and, unless a check failed or it is a dry run, carries it out.
func (p *Plan) Execute(ctx context.Context) error {
	p.checkPermissions(ctx)
	p.simulateDrains(ctx)
	if ctx.Err() != nil {
		return errors.New("interrupted, and nothing was changed")
	}
	if p.options.Show != nil {
		p.options.Show(p.Summary)
	}
	if err := p.refusal(); err != nil || len(p.steps) == 0 || p.options.DryRun == DryRunClient {
		return err
	}
	if p.options.DryRun == DryRunServer {
		return p.dryRunInTime(ctx, anyFailure)
	}
	for _, risk := range p.risks {
		if p.Skips(risk.Check) {
			continue
		}
		if err := p.options.ConfirmRisk(risk.Check, risk.Text); err != nil {
			return err
		}
	}
	if p.NeedsConfirmation || len(p.Disrupts) > 0 {
		if p.options.Confirm == nil {
			return ErrNotConfirmed
		}
		if err := p.options.Confirm(p.Summary); err != nil {
			return err
		}
	}
	return p.run(ctx)
}

// StaleError says that what a plan's checks found no longer held at its last look, before any step without a way back.
type StaleError struct{ Cause error }

func (e StaleError) Error() string { return e.Cause.Error() }
func (e StaleError) Unwrap() error { return e.Cause }

func (p *Plan) run(ctx context.Context) error {
	if !p.StepsKeepTime {
		var cancel context.CancelFunc
		ctx, cancel = p.withTimeout(ctx)
		defer cancel()
	}
	ctx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	attempt := func(ctx context.Context, do func(context.Context) error) error { return p.attempt(ctx, Step{Do: do}) }
	if p.Evict != nil {
		if err := attempt(ctx, p.Evict); err != nil {
			return err
		}
	}
	held, release, err := lock.Take(ctx, p.cluster, lock.Request{Names: p.Locks, Role: p.Role, Attempt: attempt, Report: p.Report, Lost: lose})
	defer release()
	if err == nil && p.Recheck != nil {
		if err = attempt(held, p.Recheck); err != nil {
			err = StaleError{err}
		}
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	for i, step := range p.steps {
		p.Report(fmt.Sprintf("[%d/%d] %s", i+1, len(p.steps), step.Description))
		if err := p.attempt(held, step); err != nil {
			return p.abandon(ctx, fmt.Errorf("step %d of %d: %w", i+1, len(p.steps), err))
		}
	}
	return nil
}

func (p *Plan) abandon(ctx context.Context, cause error) error {
	// Whoever took the Lease now owns the state, so it must be left alone.
	if p.Abandon == nil || errors.Is(context.Cause(ctx), lock.ErrLost) {
		return fmt.Errorf("%w\nRun the same command again to carry on", cause)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return fmt.Errorf("%w\n%s", cause, p.Abandon(ctx))
}
