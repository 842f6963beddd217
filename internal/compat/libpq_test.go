//go:build compat

package compat

import (
	"strings"
	"testing"

	"pgjury/internal/proxytest"
)

func TestLibpq18(t *testing.T) {
	t.Parallel()
	pg, old, own := startPostgres(t, "18", ""), startPostgres(t, "15", ""), newCertificate(t)
	var (
		ownCert    = startProxy(t, pg.Addr+"?sslmode=require&sslnegotiation=direct", own.flags()...)
		sharedCert = startProxy(t, pg.Addr+"?sslmode=require", pg.cert.flags()...)
		beforeOld  = startProxy(t, old.Addr+"?sslmode=require", own.flags()...)
	)
	const (
		latest  = "max_protocol_version=latest"
		direct  = "sslmode=require&sslnegotiation=direct"
		binding = "channel_binding=require&require_auth=scram-sha-256"
	)
	for name, c := range map[string]struct {
		server          *postgres
		proxy, params   string
		wantInformation string // a row of \conninfo
	}{
		"protocol 3.2":              {pg, ownCert, latest + "&sslmode=disable", "Protocol Version|3.2"},
		"protocol 3.2 in TLS":       {pg, ownCert, latest + "&sslmode=require", "Protocol Version|3.2"},
		"protocol 3.2 asked of 15":  {old, beforeOld, latest, "Protocol Version|3.0"},
		"direct TLS":                {pg, ownCert, direct, "ALPN|postgresql"},
		"direct TLS in front of 15": {old, beforeOld, direct, "ALPN|postgresql"},
		"channel binding":           {pg, sharedCert, binding, "SSL Connection|true"},
		"all at once":               {pg, sharedCert, latest + "&" + direct + "&" + binding, "Protocol Version|3.2"},
	} {
		t.Run(name, func(t *testing.T) {
			to := newTarget(t, c.server, c.proxy, c.params)
			to.postgres = &postgres{Server: c.server.Server, major: "18"} // the client's version
			information, err := to.psql(t, to.url, `\conninfo`)
			proxytest.Check(t, err)
			if !strings.Contains(information, c.wantInformation) {
				t.Errorf("%q is missing from:\n%s", c.wantInformation, information)
			}
			proxytest.Check(t, psqlScript(t, to))
			proxytest.Check(t, psqlCancel(t, to))
		})
	}
	t.Run("channel binding detects another certificate", func(t *testing.T) {
		_, err := pg.psql(t, loginURL(ownCert, "postgres", "channel_binding=require"), "select 1")
		if err == nil || !strings.Contains(err.Error(), "channel binding required") {
			t.Errorf("got %v, want libpq's refusal", err)
		}
	})
}
