package plan

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const cleanupTimeout = 30 * time.Second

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
	if p.preflight(ctx); ctx.Err() != nil {
		return errors.New("interrupted, and nothing was changed")
	}
	if p.options.Show != nil {
		p.options.Show(p.Summary)
	}
	if err := p.refusal(); err != nil || len(p.steps) == 0 || p.options.DryRun == DryRunClient {
		return err
	}
	if p.options.DryRun == DryRunServer {
		return p.rehearseInTime(ctx, anyFailure)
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
	if p.Evict != nil {
		if err := p.attempt(ctx, Step{Do: p.Evict}); err != nil {
			return err
		}
	}
	held, release, err := p.lock(ctx, lose)
	defer release()
	if err == nil && p.Recheck != nil {
		if err = p.attempt(held, Step{Do: p.Recheck}); err != nil {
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
	if p.Abandon == nil || errors.Is(context.Cause(ctx), errLeaseLost) {
		return fmt.Errorf("%w\nRun the same command again to carry on", cause)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return fmt.Errorf("%w\n%s", cause, p.Abandon(ctx))
}
