package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
)

// The ids of findings.
const (
	RenderFailed         = "render-failed"
	Unreconcilable       = "unreconcilable-change"
	BootstrapMismatch    = "bootstrap-config-mismatch"
	ConfigMissing        = "rendered-config-missing"
	DamagedAnnotation    = "damaged-annotation"
	Membership           = "pool-membership-conflict"
	FileWriteFailed      = "file-write-failed"
	UpdateHalfWritten    = "update-half-written"
	UnitEnableFailed     = "unit-enable-failed"
	ServiceFailed        = "service-restart-failed"
	CurrentConfigDamaged = "current-config-damaged"
	NotReady             = "node-not-ready-after-update"
	DaemonUnavailable    = "daemon-unavailable"
	ImagePullFailed      = "image-pull-failed"
	OSUpdateFailed       = "os-update-failed"
	OSImageMismatch      = "os-image-mismatch"
	FileDrift            = "file-drift"
	UnitDrift            = "unit-drift"
	UnknownReason        = "unknown-reason"
	DrainBlocked         = "drain-blocked"
	GeneratedEdited      = "generated-config-edited"
	Paused               = "pool-paused"
	BudgetExhausted      = "rollout-budget-exhausted"
	CannotJoin           = "new-node-cannot-join"
	OldConfigServed      = "old-config-served"
	UserDataReplaced     = "user-data-replaced"
	ForceFile            = "force-file"
	AgentOutdated        = "agent-outdated"
)

// causalOrder puts each id before those that it can cause.
var causalOrder = []string{
	RenderFailed, Unreconcilable, DamagedAnnotation, BootstrapMismatch, ConfigMissing, Membership, GeneratedEdited,
	CurrentConfigDamaged, FileWriteFailed, UnitEnableFailed, ServiceFailed, UpdateHalfWritten, NotReady, DaemonUnavailable,
	ImagePullFailed, OSUpdateFailed, OSImageMismatch, FileDrift, UnitDrift, UnknownReason, DrainBlocked, Paused, BudgetExhausted, CannotJoin, UserDataReplaced,
	OldConfigServed, ForceFile, AgentOutdated,
}

// Severity is Error for what is broken or stuck, and Warning for what may be meant or breaks later.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one cause, with all that it affects.
type Finding struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	Subjects []string `json:"subjects"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// Advice says what Remedy does, and what to weigh first.
	Advice string `json:"advice"`
	// Remedy holds command lines for a POSIX shell, to run in order. Steps that depend on one another
	// share a line. Where no command can mend the cause, they show what is needed to mend it.
	Remedy []string `json:"remedy"`
}

func (d *doctor) report(id string, severity Severity, summary string, args ...any) *Finding {
	f := &Finding{ID: id, Severity: severity, Summary: fmt.Sprintf(summary, args...), Subjects: []string{}, Evidence: []string{}, Remedy: []string{}}
	d.findings = append(d.findings, f)
	return f
}

func (f *Finding) about(kind string, names ...string) {
	for _, name := range names {
		f.Subjects = appendNew(f.Subjects, kind+"/"+name)
	}
}

func (f *Finding) show(format string, args ...any) {
	f.Evidence = appendNew(f.Evidence, fmt.Sprintf(format, args...))
}

func (f *Finding) advise(format string, args ...any) {
	if f.Advice != "" {
		f.Advice += " "
	}
	f.Advice += fmt.Sprintf(format, args...)
}

// adviseOnce is for a sentence that several nodes or sources may call for.
func (f *Finding) adviseOnce(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !strings.Contains(f.Advice, text) {
		f.advise("%s", text)
	}
}

// run adds one line to the remedy, in which each command runs only if those before it succeeded.
// People paste a remedy whole, so a line must be safe whatever became of the other lines.
func (f *Finding) run(commands ...advice.Command) {
	if len(commands) == 0 {
		return
	}
	line, err := commands[0].Then(commands[1:]...).Line()
	if err != nil {
		f.show("no command is given for a step, because %v", err)
		return
	}
	f.Remedy = appendNew(f.Remedy, line)
}

// withholdSecrets drops a line that masking would change, since it would then set the mask as the value.
func (f *Finding) withholdSecrets() {
	if slices.ContainsFunc(f.Remedy, redact.Holds) {
		f.Remedy = slices.DeleteFunc(f.Remedy, redact.Holds)
		f.advise("A command is left out, because it holds a secret; doctor prints it with --show-secrets.")
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func sorted(findings []*Finding) []Finding {
	list := []Finding{}
	for _, f := range findings {
		list = append(list, *f)
	}
	slices.SortStableFunc(list, func(a, b Finding) int {
		return cmp.Compare(slices.Index(causalOrder, a.ID), slices.Index(causalOrder, b.ID))
	})
	return list
}
