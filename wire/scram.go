package wire

import (
	"bytes"
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"
)

const scramPlus = "SCRAM-SHA-256-PLUS"

// sharesCertificate reports whether both legs have TLS under one certificate,
// so that channel binding holds from end to end.
func (l *login) sharesCertificate() bool {
	if l.client.tls == nil || l.backend.tls == nil {
		return false
	}
	theirs := l.backend.tls.ConnectionState().PeerCertificates[0]
	return bytes.Equal(l.server.Certificate.Certificate[0], theirs.Raw)
}

// scramForClient logs in to the server with a password that the client gives
// inside TLS. SCRAM cannot be relayed between two certificates: channel binding
// is made to detect just that, and so is leaving it out of the offer.
func (l *login) scramForClient() error {
	answer, err := l.ask(&pgproto3.AuthenticationCleartextPassword{})
	if err != nil {
		return err
	}
	secret, _, _ := bytes.Cut(answer.Body, []byte{0})
	if len(secret) == 0 {
		return fatal(codeInvalidPassword, "empty password returned by client")
	}
	talk, err := l.newScram(string(secret))
	if err != nil {
		return err
	}
	first, _ := talk.Step("")
	final, err := l.scramStep(talk, &pgproto3.SASLInitialResponse{AuthMechanism: scramPlus, Data: []byte(first)}, pgproto3.AuthTypeSASLContinue)
	if err == nil {
		_, err = l.scramStep(talk, &pgproto3.SASLResponse{Data: []byte(final)}, pgproto3.AuthTypeSASLFinal)
	}
	return err
}

func (l *login) newScram(secret string) (*scram.ClientConversation, error) {
	client, err := scram.SHA256.NewClient("", secret, "")
	if err != nil { // Postgres takes a password that SASLprep rejects as it is
		client, _ = scram.SHA256.NewClientUnprepped("", secret, "")
	}
	state := l.backend.tls.ConnectionState()
	binding, err := scram.NewTLSServerEndpointBinding(&state)
	if err != nil {
		return nil, fmt.Errorf("the server's certificate does not allow channel binding: %w", err)
	}
	// scram_iterations is the administrator's choice.
	return client.WithMinIterations(1).NewConversationWithChannelBinding(binding), nil
}

// scramStep sends msg, checks the server's reply and returns what to say next.
func (l *login) scramStep(talk *scram.ClientConversation, msg Encoder, expected uint32) (string, error) {
	if err := writeMessage(l.backend, msg); err != nil {
		return "", err
	}
	reply, err := fromServer(l.backend)
	if err != nil {
		return "", err
	}
	if authType(reply) != expected {
		return "", fatal(codeProtocolViolation, "the server broke off SCRAM without proving that it knows the password")
	}
	next, err := talk.Step(string(reply.Body[4:]))
	if err != nil {
		return "", fmt.Errorf("SCRAM with the server failed: %w", err)
	}
	return next, nil
}
