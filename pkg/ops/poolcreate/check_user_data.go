package poolcreate

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// userData is a secret to copy, and how many machines are to boot from the copy at once.
type userData struct {
	secret   *corev1.Secret
	replicas int
	now      time.Time
	advice   advice.Client
}

var _ = preflight.Register(preflight.Check[userData]{
	Name:     "user-data",
	Question: "With --replicas, is the CA in the user-data still valid?",
	Commands: preflight.PoolCreate,
	Run: func(_ context.Context, u userData) error {
		// A copy that nothing boots from yet gets the new CA with every other secret.
		if u.replicas == 0 {
			return preflight.ErrNotAsked
		}
		return machineapi.Distrust(u.advice, u.secret, u.now)
	},
})
