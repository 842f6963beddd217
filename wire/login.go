package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgproto3"
)

// login is a client's way from its StartupMessage to AuthenticationOk.
type login struct {
	server          *Server
	listener        net.Addr
	startup         *startup
	client, backend *link

	version    uint32 // the protocol version that the server speaks
	challenged bool   // the client was asked for a secret
}

// run returns with l.backend set, if it was reached, and AuthenticationOk not yet sent.
func (l *login) run(ctx context.Context) error {
	var msg Message
	err := l.server.Backend.connect(ctx, l.server.spare.take(), func(backend *link) (err error) {
		if msg, err = l.greet(backend); err == nil {
			l.backend = backend
		}
		return err
	})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = l.backend.conn.Close() })()
	if l.version != l.startup.version || len(l.startup.extensions) > 0 {
		err = writeMessage(l.client, &pgproto3.NegotiateProtocolVersion{
			NewestMinorProtocol: l.version, UnrecognizedOptions: l.startup.extensions,
		})
	}
	for err == nil {
		if msg.Type == authentication && authType(msg) == pgproto3.AuthTypeOk {
			return l.admit()
		}
		if err = l.pass(msg); err == nil {
			msg, err = fromServer(l.backend)
		}
	}
	return err
}

// greet sends the StartupMessage, and returns the server's first reply after it has settled the version.
func (l *login) greet(backend *link) (Message, error) {
	l.version = min(l.startup.version, newestVersion)
	if _, err := backend.Write(l.startup.packet()); err != nil {
		return Message{}, fmt.Errorf("could not write to the server: %w", err)
	}
	msg, err := fromServer(backend)
	if err != nil || msg.Type != negotiateVersion {
		return msg, err
	}
	var offer pgproto3.NegotiateProtocolVersion
	if err := offer.Decode(msg.Body); err != nil {
		return msg, err
	}
	l.version = offer.NewestMinorProtocol
	return fromServer(backend)
}

// fromServer reads a message of the login, and returns an ErrorResponse as an error.
func fromServer(backend *link) (Message, error) {
	msg, err := readMessage(backend)
	if err != nil {
		return msg, fmt.Errorf("the server ended the login: %w", err)
	}
	if msg.Type == errorResponse {
		return msg, decodeError(msg.Body)
	}
	return msg, nil
}

// authType returns the kind of an Authentication message, or an invalid one.
func authType(msg Message) uint32 {
	if msg.Type != authentication || len(msg.Body) < 4 {
		return ^uint32(0)
	}
	return binary.BigEndian.Uint32(msg.Body)
}

// pass gives the client a message of the server's, and the server any answer to it.
func (l *login) pass(msg Message) error {
	if msg.Type == notice {
		return writeMessage(l.client, msg)
	}
	switch authType(msg) {
	case pgproto3.AuthTypeSASLFinal:
		return writeMessage(l.client, msg)
	case pgproto3.AuthTypeSASL:
		if bytes.Contains(msg.Body, []byte(scramPlus+"\x00")) && !l.sharesCertificate() {
			if l.client.tls != nil {
				return l.scramForClient()
			}
			// libpq refuses an offer of channel binding on a plain connection.
			msg.Body = bytes.Replace(msg.Body, []byte(scramPlus+"\x00"), nil, 1)
		}
	case pgproto3.AuthTypeCleartextPassword, pgproto3.AuthTypeMD5Password, pgproto3.AuthTypeSASLContinue:
	default:
		return fatal(codeNotSupported, "the server asks for a kind of login that the proxy cannot pass on").
			WithHint("GSSAPI and SSPI are not supported. Use a password.")
	}
	answer, err := l.ask(msg)
	if err != nil {
		return err
	}
	return writeMessage(l.backend, answer)
}

func (l *login) ask(challenge Encoder) (Message, error) {
	l.challenged = true
	if err := writeMessage(l.client, challenge); err != nil {
		return Message{}, err
	}
	answer, err := readMessage(l.client)
	if err == nil && answer.Type != password {
		err = fatal(codeProtocolViolation, "expected a password, got message type %q", answer.Type)
	}
	return answer, err
}

// admit keeps a client from getting in on the proxy's standing: the server's
// trust, peer and ident rules see the proxy's address and user, not the client's.
func (l *login) admit() error {
	if l.challenged || l.server.AllowPasswordless || isLoopback(l.listener) && isLoopback(l.backend.conn.RemoteAddr()) {
		return nil
	}
	_ = writeMessage(l.backend, &pgproto3.Terminate{})
	return fatal(codeUnauthorized, "the server let user %q in without a password, trusting the proxy and not the client", l.startup.params["user"]).
		WithHint("Require a password for the proxy's address in pg_hba.conf, or start the proxy with --allow-passwordless.")
}
