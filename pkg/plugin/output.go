package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/pkg/ops"
)

// outputFormat is "" for text.
type outputFormat string

func (o *outputFormat) String() string { return string(*o) }
func (o *outputFormat) Type() string   { return "format" }

func (o *outputFormat) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("use json or yaml")
	}
	*o = outputFormat(value)
	return nil
}

// printReport prints a result as one document, with secrets masked.
func printReport[T any](a *app, report T) error {
	document, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	return a.printDocument(a.maskedJSON(document))
}

// printChange prints the result of a change. The text of a dry run is its plan, which is out already.
func printChange[T any](a *app, result T, dryRun bool, text func()) error {
	switch {
	case a.output != "":
		return printReport(a, result)
	case dryRun:
		a.printf("Dry run: nothing was changed.")
	default:
		text()
	}
	return nil
}

// printObjects prints a List for oc apply. It never masks, since a masked
// object could be applied; the caller refuses instead.
func (a *app) printObjects(objects []json.RawMessage) error {
	document, err := json.MarshalIndent(struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Items      []json.RawMessage `json:"items"`
	}{"v1", "List", append([]json.RawMessage{}, objects...)}, "", "  ")
	if err != nil {
		return err
	}
	return a.printDocument(document)
}

func (a *app) printDocument(document []byte) error {
	a.progress.stop()
	if a.output == "yaml" {
		// Through a generic value, since YAML's parser rejects some JSON.
		var value any
		decoder := json.NewDecoder(strings.NewReader(string(document)))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		text, err := yaml.Marshal(value)
		if err == nil {
			_, err = a.streams.Out.Write(text)
		}
		return err
	}
	_, err := fmt.Fprintln(a.streams.Out, escapeControls(string(document)))
	return err
}

// printf writes a line of the result.
func (a *app) printf(format string, args ...any) {
	a.progress.stop()
	fmt.Fprintln(a.streams.Out, a.safe(fmt.Sprintf(format, args...)))
}

func describePlan(p ops.Plan, dryRun bool) string {
	if len(p.Checks)+len(p.Notes)+len(p.Steps)+len(p.Warnings) == 0 {
		return ""
	}
	var text strings.Builder
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			text.WriteString("\n" + title + "\n")
		}
		for _, line := range lines {
			text.WriteString("  " + strings.ReplaceAll(line, "\n", "\n    ") + "\n")
		}
	}
	if text.WriteString(p.Title); dryRun {
		text.WriteString(" (dry run)")
	}
	text.WriteString("\n")
	for _, note := range p.Notes {
		text.WriteString("  " + strings.ReplaceAll(note, "\n", "\n    ") + "\n")
	}
	checks, refused := describeChecks(p.Checks)
	section("Checks:", checks)
	if !refused {
		var steps []string
		for i, step := range p.Steps {
			steps = append(steps, fmt.Sprintf("%d. %s", i+1, step))
		}
		section("Steps:", steps)
		section("Warnings:", p.Warnings)
		if len(p.Disrupts) > 0 {
			text.WriteString("\nWill drain or reboot: " + strings.Join(p.Disrupts, ", ") + "\n")
		}
	}
	return text.String() + "\n"
}

// describeChecks leaves the reasons for failures to the error, which comes last.
func describeChecks(checks []ops.Check) (lines []string, refused bool) {
	names := map[ops.CheckStatus][]string{}
	for _, check := range checks {
		if check.Status == ops.CheckSkipped || check.Status == ops.CheckNotRun {
			lines = append(lines, fmt.Sprintf("%-8s %s: %s", strings.ReplaceAll(string(check.Status), "-", " "), check.Name, check.Message))
		}
		names[check.Status] = append(names[check.Status], check.Name)
	}
	if passed := names[ops.CheckPassed]; len(passed) > 0 {
		lines = append([]string{"passed   " + strings.Join(passed, ", ")}, lines...)
	}
	if failed := names[ops.CheckFailed]; len(failed) > 0 {
		return append(lines, "FAILED   "+strings.Join(failed, ", ")), true
	}
	return lines, false
}
