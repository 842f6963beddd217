package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"
)

// Types of the client's messages, named as in the protocol manual.
const (
	Bind         = 'B'
	Close        = 'C'
	Describe     = 'D'
	Execute      = 'E'
	FunctionCall = 'F'
	Parse        = 'P'
	Query        = 'Q'
	Sync         = 'S'

	copyData  = 'd'
	copyDone  = 'c'
	copyFail  = 'f'
	flush     = 'H'
	password  = 'p'
	terminate = 'X'
)

// Types of the server's messages.
const (
	authentication   = 'R'
	backendKeyData   = 'K'
	bindComplete     = '2'
	closeComplete    = '3'
	commandComplete  = 'C'
	copyBothResponse = 'W'
	copyInResponse   = 'G'
	dataRow          = 'D'
	emptyQuery       = 'I'
	errorResponse    = 'E'
	negotiateVersion = 'v'
	noData           = 'n'
	notice           = 'N'
	notification     = 'A'
	parameterStatus  = 'S'
	parseComplete    = '1'
	portalSuspended  = 's'
	readyForQuery    = 'Z'
	rowDescription   = 'T'
)

const (
	headerSize = 5

	// MaxInspected is how much of a message the proxy holds to look at it.
	// The rest of a longer one streams.
	MaxInspected = 64 << 10
)

// Message is a protocol message without its header.
type Message struct {
	Type      byte
	Body      []byte
	Truncated bool // Body is only the first MaxInspected bytes
}

// header returns the type and body size of the message that starts data. The
// size is negative if the length field is invalid.
func header(data []byte) (kind byte, size int) {
	return data[0], int(int32(binary.BigEndian.Uint32(data[1:headerSize]))) - 4
}

// readMessage reads one short message, and not a byte more.
func readMessage(r io.Reader) (Message, error) {
	var head [headerSize]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return Message{}, err
	}
	kind, size := header(head[:])
	if size < 0 || size > MaxInspected {
		return Message{}, fatal(codeProtocolViolation, "invalid length of message type %q during login", kind)
	}
	body := make([]byte, size)
	_, err := io.ReadFull(r, body)
	return Message{Type: kind, Body: body}, err
}

// Encode appends the message with its header to dst.
func (m Message) Encode(dst []byte) ([]byte, error) {
	dst = binary.BigEndian.AppendUint32(append(dst, m.Type), uint32(len(m.Body)+4))
	return append(dst, m.Body...), nil
}

// Encoder is a protocol message: one of pgproto3, a Message or an Error.
type Encoder interface {
	Encode(dst []byte) ([]byte, error)
}

func writeMessage(w io.Writer, msg Encoder) error {
	data, err := msg.Encode(nil)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// The SQLSTATEs of the proxy's own errors.
const (
	codeConnectionFailure = "08006"
	codeProtocolViolation = "08P01"
	codeNotSupported      = "0A000"
	codeUnauthorized      = "28000"
	codeInvalidPassword   = "28P01"
	codeLimitExceeded     = "54000"
	codeAdminShutdown     = "57P01"
	codeInternal          = "XX000"
)

// Error is an ErrorResponse, from the server or for the client.
type Error struct {
	pgproto3.ErrorResponse
}

// Errorf returns an error of severity ERROR.
func Errorf(code, format string, args ...any) *Error {
	return &Error{pgproto3.ErrorResponse{
		Severity: "ERROR", SeverityUnlocalized: "ERROR",
		Code: code, Message: fmt.Sprintf(format, args...),
	}}
}

func (e *Error) Error() string { return e.Message }

// WithHint sets the error's HINT and returns it.
func (e *Error) WithHint(hint string) *Error {
	e.Hint = hint
	return e
}

func (e *Error) endsSession() bool {
	return e.SeverityUnlocalized == "FATAL" || e.Severity == "FATAL" || e.SeverityUnlocalized == "PANIC"
}

func fatal(code, format string, args ...any) *Error {
	e := Errorf(code, format, args...)
	e.Severity, e.SeverityUnlocalized = "FATAL", "FATAL"
	return e
}

// decodeError returns the fields that can be read; a truncated body lacks the last ones.
func decodeError(body []byte) *Error {
	e := new(Error)
	_ = e.Decode(body)
	return e
}

// asFatal returns err as the last message of a connection.
func asFatal(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return fatal(codeConnectionFailure, "%v", err)
}
