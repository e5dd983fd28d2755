package state

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Strategy is how a rollout goes, once its order is settled.
type Strategy struct {
	// Batch and MaxUnavailable are a count, a percentage of a pool, or "".
	Batch          string          `json:"batch,omitempty"`
	MaxUnavailable string          `json:"maxUnavailable,omitempty"`
	Soak           metav1.Duration `json:"soak"`
	NodeTimeout    metav1.Duration `json:"nodeTimeout"`
	Manual         bool            `json:"manual,omitempty"`
	Windows        []string        `json:"windows,omitempty"`
	// Gates holds checksums. A command from the cluster must never be run, and may hold a secret.
	Gates []string `json:"gates,omitempty"`
	// GateNames has "" for a gate without a name.
	GateNames []string `json:"gateNames,omitempty"`
	// Alerts is the lowest severity of a new alert that fails a node, or "".
	Alerts        string   `json:"alerts,omitempty"`
	IgnoredAlerts []string `json:"ignoredAlerts,omitempty"`
	Queries       []Query  `json:"queries,omitempty"`
	UndoOnFailure bool     `json:"undoOnFailure,omitempty"`
	// SelfRevert is ArmCanaries, ArmAll or "". RevertAfter is how long an armed node may be unhealthy.
	SelfRevert  string          `json:"selfRevert,omitempty"`
	RevertAfter metav1.Duration `json:"revertAfter,omitzero"`
}

// The values of SelfRevert.
const (
	ArmCanaries = "canaries"
	ArmAll      = "all"
)

// Query is a gate in PromQL. Its Name may be "".
type Query struct {
	Name       string `json:"name,omitempty"`
	Expression string `json:"expression"`
}

// Arms reports whether a node is to revert by itself.
func (s Strategy) Arms(n RolloutNode) bool {
	return n.Unarmed == "" && (s.SelfRevert == ArmAll || (s.SelfRevert == ArmCanaries && n.Canary))
}

// Monitored reports whether a gate asks the cluster's monitoring.
func (s Strategy) Monitored() bool { return s.Alerts != "" || len(s.Queries) > 0 }

// GateName is such as "gate smoke-test" or, without a name, "gate 2".
func (s Strategy) GateName(i int) string {
	if i < len(s.GateNames) && s.GateNames[i] != "" {
		return "gate " + s.GateNames[i]
	}
	return "gate " + strconv.Itoa(i+1)
}

// QueryName is such as "query errors" or, without a name, "query 2".
func (s Strategy) QueryName(i int) string {
	return "query " + cmp.Or(s.Queries[i].Name, strconv.Itoa(i+1))
}

// AllGates names every gate, in the order in which they run.
func (s Strategy) AllGates() []string {
	names := []string{}
	for i := range s.Gates {
		names = append(names, s.GateName(i))
	}
	for i := range s.Queries {
		names = append(names, s.QueryName(i))
	}
	if s.Alerts != "" {
		names = append(names, "no new "+s.Alerts+" alert")
	}
	return names
}

// Action is something that a person has done to a rollout.
type Action struct {
	Time time.Time `json:"time"`
	User string    `json:"user"`
	// Did is such as "paused" or "skipped worker-1".
	Did  string `json:"did"`
	Note string `json:"note,omitempty"`
}

// maxActions keeps a script that pauses and resumes from filling the record.
const maxActions = 100

// Log adds an action, unless a retry has added it already.
func (r *Rollout) Log(action Action) {
	if !slices.ContainsFunc(r.Actions, func(a Action) bool { return a.Time.Equal(action.Time) && a.Did == action.Did }) {
		r.Actions = slices.Concat(r.Actions[max(len(r.Actions)+1-maxActions, 0):], []Action{action})
	}
}

// Source is a MachineConfig that a rollout changes.
type Source struct {
	// Name is that of a MachineConfig, or Kind/name.
	Name   string  `json:"name"`
	Before Version `json:"before,omitzero"`
	After  Version `json:"after,omitzero"`
}

// Version is the zero value where the object does not exist.
type Version struct {
	Digest string `json:"digest"`
	// Secret holds the object.
	Secret string `json:"secret"`
}

// Action is create, delete or change.
func (s Source) Action() string {
	switch {
	case s.Before == Version{}:
		return "create"
	case s.After == Version{}:
		return "delete"
	}
	return "change"
}

// Secrets names those that hold its versions.
func (s Source) Secrets() []string {
	return slices.DeleteFunc([]string{s.Before.Secret, s.After.Secret}, func(name string) bool { return name == "" })
}
