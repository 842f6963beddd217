package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"strings"
)

const (
	cancelRequestCode = 1234<<16 | 5678
	sslRequestCode    = 1234<<16 | 5679
	gssRequestCode    = 1234<<16 | 5680

	newestVersion = 3<<16 | 2
	maxStartup    = 10000 // the server's own limit

	tlsHandshake = 0x16 // the first byte of a direct TLS connection
	alpn         = "postgresql"
)

// readStartup answers a client's requests for encryption, and returns the
// packet that follows them: a StartupMessage or a CancelRequest.
func readStartup(ctx context.Context, client *link, config *tls.Config) (code uint32, body []byte, err error) {
	asked := map[uint32]bool{}
	for {
		var length [4]byte
		if _, err := io.ReadFull(client, length[:]); err != nil {
			return 0, nil, err
		}
		if length[0] == tlsHandshake && len(asked) == 0 && client.tls == nil {
			if err := acceptDirectTLS(ctx, client, length[:], config); err != nil {
				return 0, nil, err
			}
			continue
		}
		code, body, err := readPacket(client, binary.BigEndian.Uint32(length[:]))
		if err != nil || code != sslRequestCode && code != gssRequestCode {
			return code, body, err
		}
		if asked[code] || client.tls != nil {
			return 0, nil, fatal(codeProtocolViolation, "encryption was requested twice")
		}
		asked[code] = true
		if code == gssRequestCode || config == nil {
			_, err = client.Write([]byte{'N'})
		} else if _, err = client.Write([]byte{'S'}); err == nil {
			err = client.startTLS(ctx, tls.Server, config)
		}
		if err != nil {
			return 0, nil, err
		}
	}
}

func readPacket(r io.Reader, length uint32) (code uint32, body []byte, err error) {
	if length < 8 || length-4 > maxStartup {
		return 0, nil, fatal(codeProtocolViolation, "invalid length of startup packet")
	}
	packet := make([]byte, length-4)
	if _, err := io.ReadFull(r, packet); err != nil {
		return 0, nil, fatal(codeProtocolViolation, "incomplete startup packet")
	}
	return binary.BigEndian.Uint32(packet), packet[4:], nil
}

func acceptDirectTLS(ctx context.Context, client *link, read []byte, config *tls.Config) error {
	if config == nil {
		return fatal(codeProtocolViolation, "the client started TLS, but the proxy has no certificate")
	}
	client.ReadWriter = struct {
		io.Reader
		io.Writer
	}{io.MultiReader(bytes.NewReader(read), client.conn), client.conn}
	if err := client.startTLS(ctx, tls.Server, config); err != nil {
		return err
	}
	if client.tls.ConnectionState().NegotiatedProtocol != alpn {
		return fatal(codeProtocolViolation, "a direct TLS connection needs the ALPN protocol %q", alpn)
	}
	return nil
}

// startup is a client's StartupMessage.
type startup struct {
	version    uint32
	params     map[string]string
	forwarded  []byte   // the parameters as the client sent them, less the extensions
	extensions []string // _pq_. options: they would change the protocol in ways unknown here
}

func parseStartup(version uint32, body []byte) (*startup, error) {
	if major := version >> 16; major != 3 {
		return nil, fatal(codeNotSupported, "unsupported frontend protocol %d.%d: the proxy supports 3.0 to 3.2", major, version&0xffff)
	}
	s := &startup{version: version, params: map[string]string{}}
	for string(body) != "\x00" {
		fields := bytes.SplitN(body, []byte{0}, 3)
		if len(fields) < 3 || len(fields[0]) == 0 {
			return nil, fatal(codeProtocolViolation, "invalid startup packet layout")
		}
		name, rest := string(fields[0]), fields[2]
		if strings.HasPrefix(name, "_pq_.") {
			s.extensions = append(s.extensions, name)
		} else {
			s.params[name] = string(fields[1])
			s.forwarded = append(s.forwarded, body[:len(body)-len(rest)]...)
		}
		body = rest
	}
	s.forwarded = append(s.forwarded, 0)
	return s, nil
}

// packet returns the StartupMessage for the server.
func (s *startup) packet() []byte {
	return startupPacket(min(s.version, newestVersion), s.forwarded)
}

// isReplication reports whether the client may be asking for a walsender.
func (s *startup) isReplication() bool {
	switch strings.ToLower(s.params["replication"]) {
	case "", "false", "off", "no", "0":
		return false
	}
	return true
}
