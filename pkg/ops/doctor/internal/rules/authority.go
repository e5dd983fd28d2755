package rules

import (
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// authorityProblem is "" if a machine would trust the config server, or there is no telling.
func (d *doctor) authorityProblem(pointer *ignition.Pointer) string {
	trusted := slices.Concat(pointer.Authorities()...)
	if len(trusted) == 0 || !strings.HasPrefix(pointer.URL(), "https:") {
		return ""
	} else if expired := machineapi.ExpiredAuthority(trusted, d.Now); expired != nil {
		return "its CA expired on " + expired.NotAfter.UTC().Format(time.DateOnly)
	}
	present := newest(d.ServerCA)
	// Before the ConfigMap came with 4.19, a rotation by hand left the ControllerConfig behind.
	if root := newest(d.RootCA); present == nil && root != nil && root.NotBefore.After(newest(trusted).NotBefore) {
		present = root
	}
	if present != nil && !slices.ContainsFunc(trusted, present.Equal) {
		return "its CA is stale: it lacks the config server's present one, from " + present.NotBefore.UTC().Format(time.DateOnly)
	}
	return ""
}

func newest(bundle []*x509.Certificate) *x509.Certificate {
	if len(bundle) == 0 {
		return nil
	}
	return slices.MaxFunc(bundle, func(a, b *x509.Certificate) int { return a.NotBefore.Compare(b.NotBefore) })
}

func (d *doctor) badAuthority(secrets []userData) {
	if len(secrets) == 0 {
		return
	}
	f := d.cannotJoin("New machines would not trust the config server, as their user-data has an expired or stale CA", secrets...)
	for _, data := range secrets {
		f.show("secret/%s: %s", data.name, d.authorityProblem(data.pointer))
	}
	if len(d.ServerCA) > 0 && machineapi.ExpiredAuthority(d.ServerCA, d.Now) == nil {
		f.advise("Put the present CA into every user-data secret. Then delete any Machine that failed to join.")
		f.run(d.Advice.OC("adm ocp-certificates update-ignition-ca-bundle-for-machine-config-server"))
	} else {
		f.advise("Give the config server a new CA, which also goes into every user-data secret. Ignition files kept outside the cluster need it too.")
		f.run(d.Advice.OC("adm ocp-certificates regenerate-machine-config-server-serving-cert"))
	}
}
