package generated

import (
	"cmp"
	"crypto/tls"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
)

// tlsSettings gives a profile in the kubelet's terms. It drops the ciphers that Go lacks, as the operator does.
func tlsSettings(profile *configv1.TLSSecurityProfile) (minVersion string, ciphers []string) {
	spec := configv1.TLSProfiles[profile.Type]
	if profile.Type == configv1.TLSProfileCustomType && profile.Custom != nil {
		spec = &profile.Custom.TLSProfileSpec
	}
	spec = cmp.Or(spec, configv1.TLSProfiles[configv1.TLSProfileIntermediateType])
	suites := slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites())
	for _, cipher := range spec.Ciphers {
		if i := slices.IndexFunc(suites, func(suite *tls.CipherSuite) bool { return openSSLName(suite.Name) == cipher }); i >= 0 {
			ciphers = append(ciphers, suites[i].Name)
		}
	}
	return string(spec.MinTLSVersion), ciphers
}

var toOpenSSL = strings.NewReplacer("TLS_RSA_WITH_", "", "TLS_", "", "_WITH_", "-", "AES_", "AES", "_CBC", "", "3DES_EDE_CBC", "DES-CBC3",
	"POLY1305_SHA256", "POLY1305", "_", "-")

// openSSLName is "" for RC4, which no profile may name. The suites of TLS 1.3 have one name.
func openSSLName(iana string) string {
	switch {
	case strings.Contains(iana, "RC4"):
		return ""
	case !strings.Contains(iana, "_WITH_"):
		return iana
	}
	return toOpenSSL.Replace(iana)
}
