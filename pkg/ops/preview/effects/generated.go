package effects

import (
	"maps"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func (p *poolPreview) unblocks() bool {
	return p.generated.WasBlocked[p.Name] != "" && p.generated.Blocked[p.Name] == ""
}

func (p *poolPreview) newlyBlocked() bool {
	blocker := p.generated.Blocked[p.Name]
	return blocker != "" && blocker != p.generated.WasBlocked[p.Name]
}

// applyBlock is for a pool that renders nothing. One that is blocked already is unchanged, unless the change would have to wait for it.
func applyBlock(p *poolPreview) {
	blocker := p.generated.Blocked[p.Name]
	switch {
	case p.unblocks():
		p.because("the pool would render again, with all that has been applied since it stopped")
	case blocker == "":
	case p.Verdict == Unchanged && !p.newlyBlocked():
		p.because("the pool renders nothing at present, because %s", blocker)
	case p.Verdict != Invalid && p.Verdict != Irreconcilable:
		p.noDisruption()
		p.Verdict, p.Rendered, p.Nodes = Blocked, p.Current, 0
		p.Files, p.Units, p.Reasons, p.Changes = []string{}, []string{}, []string{}, []diff.Change{}
		p.because("it would render nothing, not even for an upgrade, while %s", blocker)
	}
}

// unpredictable says why the configs that the operator would generate for the pool are not known.
func unpredictable(p *poolPreview) (reasons []string) {
	for _, role := range slices.Sorted(maps.Keys(p.generated.Unknown)) {
		if generated.SelectsRole(p.next.Pool(p.Name), role) {
			reasons = append(reasons, p.generated.Unknown[role])
		}
	}
	return reasons
}

// applyGuesses counts a generated config whose bytes are in doubt only where one of its files wins.
func applyGuesses(p *poolPreview) {
	if p.Verdict != OK && p.Verdict != Unchanged {
		return
	}
	for _, why := range unpredictable(p) {
		p.doubt(why)
		p.Rendered = ""
	}
	if !slices.ContainsFunc(p.sources, p.isPredicted) {
		return
	}
	for _, owner := range diff.Outline(p.sources, p.renderer.rules) {
		winner := owner.ContentsFrom()
		written := p.generated.Written[winner.Name]
		for _, setter := range owner.Setters {
			// It might come after the winner.
			if other := p.generated.Written[setter.Name]; other.Unordered && setter.Labels[ondisk.RoleKey] == winner.Labels[ondisk.RoleKey] {
				written = other
			}
		}
		if written.Guess == "" || p.Verdict == Unknown {
			continue
		}
		p.Exact, p.Rendered = false, ""
		p.because("not exact: %s, so the rendered name is not known", written.Guess)
		// The operator's bytes may differ where ours do not, and these files reboot a node.
		if (owner.Name == lint.KubeletPath || written.Unordered) && !p.isNew && !slices.Contains(p.Files, owner.Name) && !p.Reboot {
			p.doubt("so neither is whether " + owner.Name + " would change")
		}
	}
}
