package monitoring

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// ActiveAlerts is the query whose answer Fingerprints and NewAlerts take.
const ActiveAlerts = "ALERTS"

// Severities are in rising order.
var Severities = []string{"warning", "critical"}

// UnhealthyError is an answer that fails a gate, as opposed to the lack of an answer.
type UnhealthyError string

func (e UnhealthyError) Error() string { return string(e) }

// Judge passes an answer that has series, none of which is 0. No data is no answer yet, as for a node that has just rebooted.
func Judge(samples []Sample) error {
	for _, sample := range samples {
		if sample.Value == 0 {
			return UnhealthyError(fmt.Sprintf("it is 0 for {%.300s}", labels.Set(sample.Labels)))
		}
	}
	if len(samples) == 0 || slices.ContainsFunc(samples, func(s Sample) bool { return math.IsNaN(s.Value) }) {
		return errors.New("it has no data")
	}
	return nil
}

// fingerprint stays the same when an alert goes from pending to firing, or follows its pod. The pod of a DaemonSet
// stands for its node, so only an alert of kube-state-metrics may change its node too.
func fingerprint(alert Sample) string {
	set := labels.Set(maps.Clone(alert.Labels))
	if set.Has("pod") && set["job"] == "kube-state-metrics" {
		delete(set, "instance")
		delete(set, "node")
	}
	for _, name := range []string{"pod", "uid", "alertstate", "prometheus_replica"} {
		delete(set, name)
	}
	return ondisk.Checksum([]byte(set.String()))[:12]
}

// Fingerprints is what to remember of the alerts at the start. It fails unless alerts are evaluated at all.
func Fingerprints(alerts []Sample) (prints []string, err error) {
	if !slices.ContainsFunc(alerts, func(a Sample) bool { return a.Labels["alertname"] == "Watchdog" }) {
		return nil, errors.New("the alert Watchdog, which always fires, is missing, so the lack of other alerts means nothing")
	}
	for _, alert := range alerts {
		if slices.Contains(Severities, alert.Labels["severity"]) {
			prints = append(prints, fingerprint(alert))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(prints))), nil
}

// AlertRule says which alerts count.
type AlertRule struct {
	Severity string
	// Earlier holds Fingerprints, and Ignored the names of alerts.
	Earlier, Ignored []string
	// MasterPaused excuses the alert that the pause of that pool causes.
	MasterPaused bool
}

// Judge fails for any new alert that fires.
func (r AlertRule) Judge(alerts []Sample) error {
	if _, err := Fingerprints(alerts); err != nil {
		return err
	}
	var names []string
	for _, alert := range alerts {
		name := alert.Labels["alertname"]
		_, earlier := slices.BinarySearch(r.Earlier, fingerprint(alert))
		byOurPause := r.MasterPaused && name == "ClusterOperatorDegraded" && alert.Labels["name"] == "machine-config"
		severe := slices.Index(Severities, alert.Labels["severity"]) >= slices.Index(Severities, r.Severity)
		if severe && alert.Labels["alertstate"] == "firing" && !earlier && !byOurPause && !slices.Contains(r.Ignored, name) {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		return UnhealthyError("new since the start: " + mco.ListNames(slices.Compact(slices.Sorted(slices.Values(names)))))
	}
	return nil
}
