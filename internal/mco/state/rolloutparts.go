package state

import (
	"slices"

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
	Gates         []string `json:"gates,omitempty"`
	UndoOnFailure bool     `json:"undoOnFailure,omitempty"`
}

// Source is a MachineConfig that a rollout changes.
type Source struct {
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
