package mco

import (
	"slices"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Irreconcilable names the fields that keep a running node from moving from
// old to next. The cluster may be set to tolerate some storage sections.
func Irreconcilable(old, next *Config, tolerated []operatorv1.IrreconcilableValidationOverridesStorage) ([]string, error) {
	before, after, err := parseBoth(old, next)
	if err != nil {
		return nil, err
	}
	fields := ondisk.FirstBootFields(before, after, old.Spec.FIPS != next.Spec.FIPS)
	for _, section := range tolerated {
		fields = slices.DeleteFunc(fields, func(field string) bool { return field == "storage."+strings.ToLower(string(section)) })
	}
	return fields, nil
}

// Reconcilable is the check reconcilable. The remedy ends its message.
func Reconcilable(old, next *Config, tolerated []operatorv1.IrreconcilableValidationOverridesStorage, remedy string) error {
	fields, err := Irreconcilable(old, next, tolerated)
	if err != nil {
		return err
	}
	return ondisk.FirstBootProblem(old.Name, next.Name, fields, remedy)
}

// SameRelease is the check same-release. The remedy ends its message. Both configs may be only their metadata.
func SameRelease(old, next *Config, remedy string) error {
	from, to := ondisk.OriginOf(old.Annotations, old.Spec.OSImageURL), ondisk.OriginOf(next.Annotations, next.Spec.OSImageURL)
	return ondisk.ReleaseProblem(old.Name, from, next.Name, to, remedy)
}

// ChangesPassword reports a new password for user core, which running nodes take only from 4.13.
func ChangesPassword(old, next *Config) bool {
	before, after, err := parseBoth(old, next)
	return err == nil && after.PasswordHash() != "" && before.PasswordHash() != after.PasswordHash()
}

func parseBoth(old, next *Config) (before, after *ignition.Config, err error) {
	if before, err = old.Ignition(); err == nil {
		after, err = next.Ignition()
	}
	return before, after, err
}

// SetsFirstBootField reports whether a source has a field that Irreconcilable named.
func SetsFirstBootField(source *Config, field string) bool {
	fields, _ := Irreconcilable(&Config{}, source, nil)
	return slices.Contains(fields, field)
}

// SpecField gives the place in a MachineConfig of a field that Irreconcilable named.
func SpecField(field string) string {
	if field == "fips" {
		return "spec.fips"
	}
	return "spec.config." + field
}
