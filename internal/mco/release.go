package mco

import (
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// MayBeBefore is ReleaseBefore, and also true if the release is not known.
func MayBeBefore(release, minor string) bool { return release == "" || ReleaseBefore(release, minor) }

// ReleaseOf is the release that rendered a config, or "".
func (s *Snapshot) ReleaseOf(config string) string {
	header, _ := s.Config(config)
	return header.Annotations[ondisk.ReleaseVersionKey]
}

// Release is that of the operator's controllers, which render the pools' targets, or "". In an upgrade it
// changes when they do, which is long after the ClusterVersion.
func (s *Snapshot) Release() string {
	if master := s.Pool(MasterPool); master != nil && s.ReleaseOf(master.Spec.Configuration.Name) != "" {
		return s.ReleaseOf(master.Spec.Configuration.Name)
	}
	for _, pool := range s.Pools {
		if release := s.ReleaseOf(pool.Spec.Configuration.Name); release != "" {
			return release
		}
	}
	return ""
}

// ReleaseBefore reports whether release is known to be older than minor, such as "4.14".
func ReleaseBefore(release, minor string) bool {
	return ondisk.ReleaseBefore(release, minor)
}

// Upgrading reports whether the cluster is moving to another version.
func Upgrading(cluster *configv1.ClusterVersion) bool {
	return slices.ContainsFunc(cluster.Status.Conditions, func(condition configv1.ClusterOperatorStatusCondition) bool {
		return condition.Type == configv1.OperatorProgressing && condition.Status == configv1.ConditionTrue
	})
}
