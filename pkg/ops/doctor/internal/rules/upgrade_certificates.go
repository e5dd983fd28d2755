package rules

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = register(rule{
	ID: "certificate-withheld", Order: 495, Stage: beforeUpgrade, Find: findWithheldCertificates,
	Meaning: "A pause keeps a changed CA bundle from a pool's nodes. Or the pool is to be paused on 4.12, and the kubelet's CA is renewed within 30 days.",
	Remedy:  "Shows what waits for the pool.",
})

const kubeletCA = "/etc/kubernetes/kubelet-ca.crt"

// bundles are the CAs that come with a config. The daemon of the release that is given writes the file itself, also in a pause.
var bundles = []struct{ path, what, deliveredFrom string }{
	{kubeletCA, "the kubelet's CA, without which logs, exec and debug fail", "4.13"},
	{"/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem", "the cloud provider's CA", "4.14"},
	{"/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt", "the additional trust bundle", ""},
}

func fileOf(config *mco.Config, path string) []byte {
	entries, _ := config.Entries()
	for _, entry := range entries {
		if entry.Path == path {
			return entry.Contents
		}
	}
	return nil
}

func findWithheldCertificates(e *exam) {
	for _, pool := range e.Pools {
		if len(e.members[pool]) == 0 || (!pool.Spec.Paused && !waitsOutUpgrade(e, pool)) {
			continue
		}
		current, target := e.Bodies[pool.Status.Configuration.Name], e.Bodies[pool.Spec.Configuration.Name]
		if current == nil || target == nil {
			e.cannotCheck("the certificates that a pause withholds from pool/%s, since its configs are not known", pool.Name)
			continue
		}
		var evidence []string
		for _, bundle := range bundles {
			delivered := bundle.deliveredFrom != "" && !mco.MayBeBefore(e.Upgrade.From, bundle.deliveredFrom)
			if pool.Spec.Paused && !delivered && !bytes.Equal(fileOf(current, bundle.path), fileOf(target, bundle.path)) {
				evidence = append(evidence, "a change waits for "+bundle.path+", "+bundle.what)
			}
		}
		renewal, expiry := kubeletCAValidity(fileOf(current, kubeletCA))
		if mco.ReleaseBefore(e.Upgrade.From, "4.13") && e.lasted(renewal, -30*24*time.Hour) {
			evidence = append(evidence, "the kubelet's CA that its nodes have is due for renewal on "+renewal.Format(time.DateOnly)+
				", and expires on "+expiry.Format(time.DateOnly))
		}
		if len(evidence) == 0 {
			continue
		}
		f := e.reportImpact(Warns, nil, "A pause withholds certificates from pool/%s", pool.Name).about("pool", pool.Name)
		f.Evidence = evidence
		f.advise("Let the pool update before its nodes need them, or keep the pause short.")
		f.run(e.Advice.MCO("diff pool/{name} --stat", pool.Name))
	}
}

// kubeletCAValidity goes by the newest signer of the API server's client certificate, which is renewed after four fifths of its life.
func kubeletCAValidity(bundle []byte) (renewal, expiry time.Time) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		signer, err := x509.ParseCertificate(block.Bytes)
		if err == nil && strings.Contains(signer.Subject.CommonName, "kube-apiserver-to-kubelet-signer") && signer.NotAfter.After(expiry) {
			renewal, expiry = signer.NotAfter.Add(-signer.NotAfter.Sub(signer.NotBefore)/5), signer.NotAfter
		}
	}
	return renewal, expiry
}
