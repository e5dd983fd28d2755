// Package pki is the lab's one certificate authority.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key []byte }

// NewAuthority makes a self-signed CA.
func NewAuthority() (Pair, error) {
	return sign(&x509.Certificate{Subject: pkix.Name{CommonName: "lab-ca"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}, nil)
}

// Server issues a serving certificate.
func (p Pair) Server(addresses ...string) (Pair, error) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "lab"}}
	for _, address := range addresses {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(address))
	}
	return sign(template, &p)
}

// Client issues a certificate for a user in a group.
func (p Pair) Client(user, group string) (Pair, error) {
	return sign(&x509.Certificate{Subject: pkix.Name{CommonName: user, Organization: []string{group}}}, &p)
}

// Kubeconfig lets client reach a server that the CA vouches for.
func (p Pair) Kubeconfig(server string, client Pair) ([]byte, error) {
	return clientcmd.Write(api.Config{
		CurrentContext: "lab",
		Contexts:       map[string]*api.Context{"lab": {Cluster: "lab", AuthInfo: "lab"}},
		Clusters:       map[string]*api.Cluster{"lab": {Server: server, CertificateAuthorityData: p.Cert}},
		AuthInfos:      map[string]*api.AuthInfo{"lab": {ClientCertificateData: client.Cert, ClientKeyData: client.Key}},
	})
}

// Save writes prefix.crt and prefix.key.
func (p Pair) Save(prefix string) error {
	return errors.Join(os.WriteFile(prefix+".crt", p.Cert, 0o600), os.WriteFile(prefix+".key", p.Key, 0o600))
}

func sign(template *x509.Certificate, ca *Pair) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0), true
	issuer := tls.Certificate{Leaf: template, PrivateKey: key}
	if ca != nil {
		if issuer, err = tls.X509KeyPair(ca.Cert, ca.Key); err != nil {
			return Pair{}, err
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), Key: keyPEM}, err
}
