package pgtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

var sharedCert = sync.OnceValues(func() (certFile, keyFile string) {
	shared.certDir = must(os.MkdirTemp("", "pgjury-cert-"))
	return writeCert(shared.certDir)
})

// Cert returns the PEM files of the shared server's certificate, which is valid for localhost
// and 127.0.0.1. It is self-signed, so certFile also serves as the root to trust.
func Cert() (certFile, keyFile string) { return sharedCert() }

// NewCert is like Cert, but makes a certificate that is unrelated to any other.
func NewCert(t testing.TB) (certFile, keyFile string) { return writeCert(t.TempDir()) }

func writeCert(dir string) (certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "localhost", Organization: []string{rand.Text()}},
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	cert := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return writePEM(filepath.Join(dir, "cert.pem"), "CERTIFICATE", cert),
		writePEM(filepath.Join(dir, "key.pem"), "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func writePEM(path, kind string, der []byte) string {
	return must(path, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

// must is for steps that fail only when the machine cannot run tests at all.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
