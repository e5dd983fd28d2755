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
	fields := ignition.FirstBootChanges(before, after)
	for _, section := range tolerated {
		fields = slices.DeleteFunc(fields, func(field string) bool { return field == "storage."+strings.ToLower(string(section)) })
	}
	if slices.ContainsFunc(after.Files(), func(f ignition.File) bool { return f.Path == ondisk.ForceFilePath }) {
		fields = append(fields, "storage.files["+ondisk.ForceFilePath+"]")
	}
	if old.Spec.FIPS != next.Spec.FIPS {
		fields = append(fields, "fips")
	}
	return fields, nil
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
