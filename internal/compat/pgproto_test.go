//go:build compat

package compat

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	proto "github.com/jackc/pgproto3/v2"
	"github.com/xdg-go/scram"
)

// protoClient is written on pgproto3/v2, and so shares no protocol code with the proxy.
type protoClient struct {
	*proto.Frontend
	conn   net.Conn
	key    proto.BackendKeyData
	labels []string // of the last RowDescription
}

type messages = []proto.FrontendMessage

func pgprotoSteps(ctx context.Context, t *testing.T, j job) steps {
	c, other := protoLogin(ctx, t, j), protoLogin(ctx, t, j)
	fails := func(sql string) []string { return append(c.batch(statement(sql)), c.query("select 1")...) }
	repeat := func(name, sql string) []string {
		run := statement(sql)
		if !j.unnamed {
			c.batch(messages{&proto.Parse{Name: name, Query: sql}})
			run = messages{&proto.Bind{PreparedStatement: name}, &proto.Execute{}}
		}
		once := func() string { return strings.Join(c.batch(run), ",") }
		return slices.Concat(eachRun(once), c.query("begin"), eachRun(once), c.query("commit"))
	}
	slipNamed := false
	people := func(sql string) []string {
		parse := &proto.Parse{Query: sql}
		bind := &proto.Bind{Parameters: [][]byte{[]byte("7")}}
		run := messages{parse, bind, &proto.Describe{ObjectType: 'P'}, &proto.Execute{}}
		if sql == slipInPeople && !j.unnamed {
			parse.Name, bind.PreparedStatement = "slip", "slip"
			if slipNamed {
				run = run[1:]
			}
			slipNamed = true
		}
		c.labels = nil
		lines := c.batch(run)
		if c.labels != nil {
			lines[0] = labelled(c.labels, lines[0])
		}
		return lines
	}
	commit := func(body func()) {
		c.query("begin")
		body()
		c.query("commit")
	}
	return steps{
		"parameter": func() []string { return c.batch(statement("select $1::int + 1", []byte("41"))) },
		"ask":       func() []string { return c.batch(statement("select * from nl.ask($1)", []byte(askedByValue))) },
		"error":     func() []string { return fails("select missing") },
		"rollback": func() []string {
			const count = "select count(*) from undone"
			return append(c.query("begin; insert into undone values (1); "+count), c.query("rollback; "+count)...)
		},
		"copy": func() []string {
			c.send(&proto.Query{String: "copy copied from stdin"})
			await[*proto.CopyInResponse](c)
			c.send(&proto.CopyData{Data: []byte("a\nb\nc\n")}, &proto.CopyDone{})
			return append(await[*proto.ReadyForQuery](c), c.query("copy copied to stdout")...)
		},
		"notify": func() []string {
			c.query("listen news")
			other.query("notify news, 'hello'")
			check(c.conn.SetReadDeadline(time.Now().Add(j.patience)))
			defer func() { check(c.conn.SetReadDeadline(time.Time{})) }()
			return await[*proto.NotificationResponse](c)
		},
		"cancel": func() []string {
			c.send(&proto.Query{String: "select pg_sleep(60)"})
			other.query("call await_sleeper()")
			canceller := protoDial(ctx, t, j)
			canceller.send(&proto.CancelRequest{ProcessID: c.key.ProcessID, SecretKey: c.key.SecretKey})
			_, _ = io.Copy(io.Discard, canceller.conn) // it is closed once the cancel is delivered
			return append(await[*proto.ReadyForQuery](c), c.query("select 1")...)
		},
		"batch": func() []string {
			insert := func(n string) messages { return statement("insert into batched values ($1)", []byte(n)) }
			return c.batch(insert("1"), insert("2"), insert("3"), statement("select sum(n) from batched"))
		},
		"setting":  func() []string { return c.batch(statement("set nl.k = 3"), statement("show nl.k")) },
		"prepared": func() []string { return repeat("people", selectPeople) },
		"question": func() []string { return repeat("question", askPeople) },
		"cursor": func() []string {
			two := &proto.Execute{MaxRows: 2}
			c.send(&proto.Parse{Query: askNumbers}, &proto.Bind{}, two, &proto.Flush{})
			lines := await[*proto.PortalSuspended](c)
			c.send(two, &proto.Flush{})
			return slices.Concat(lines, await[*proto.PortalSuspended](c), c.batch(messages{two}))
		},
		"pipeline": func() []string { return c.batch(statement("select 1"), statement(askPeople), statement("select 2")) },
		"inspect": func() []string {
			lines := c.batch(statement(askForSQL), statement(askForSQL), statement("show nl.last"))
			lines[2], _, _ = strings.Cut(lines[2], "|")
			return lines
		},
		"unanswerable": func() []string { return fails(askInVain) },
	}.withScripts(people, commit)
}

func protoDial(ctx context.Context, t *testing.T, j job) *protoClient {
	u := must(url.Parse(j.url))
	socket := must(new(net.Dialer).DialContext(ctx, "tcp", u.Host))
	context.AfterFunc(ctx, func() { socket.Close() })
	t.Cleanup(func() { socket.Close() })
	conn := socket
	if u.Query().Get("sslmode") == "require" {
		must(conn.Write(must(new(proto.SSLRequest).Encode(nil))))
		must(io.ReadFull(conn, make([]byte, 1))) // after a refusal the handshake fails
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(must(os.ReadFile(j.rootCert)))
		conn = tls.Client(conn, &tls.Config{RootCAs: roots, ServerName: u.Hostname()})
	}
	return &protoClient{Frontend: proto.NewFrontend(proto.NewChunkReader(conn), conn), conn: conn}
}

func protoLogin(ctx context.Context, t *testing.T, j job) *protoClient {
	c, u := protoDial(ctx, t, j), must(url.Parse(j.url))
	c.send(&proto.StartupMessage{
		ProtocolVersion: proto.ProtocolVersionNumber,
		Parameters:      map[string]string{"user": u.User.Username(), "database": u.Path[1:]},
	})
	talk := must(scram.SHA256.NewClient("", password, "")).NewConversation()
	for {
		switch msg := must(c.Receive()).(type) {
		case *proto.AuthenticationCleartextPassword:
			c.send(&proto.PasswordMessage{Password: password})
		case *proto.AuthenticationSASL:
			c.send(&proto.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte(must(talk.Step("")))})
		case *proto.AuthenticationSASLContinue:
			c.send(&proto.SASLResponse{Data: []byte(must(talk.Step(string(msg.Data))))})
		case *proto.AuthenticationSASLFinal:
			must(talk.Step(string(msg.Data)))
		case *proto.BackendKeyData:
			c.key = *msg
		case *proto.ErrorResponse:
			panic(msg.Message)
		case *proto.ReadyForQuery:
			return c
		}
	}
}

func statement(sql string, values ...[]byte) messages {
	return messages{&proto.Parse{Query: sql}, &proto.Bind{Parameters: values}, &proto.Execute{}}
}

func (c *protoClient) send(msgs ...proto.FrontendMessage) {
	var flight []byte
	for _, msg := range msgs {
		flight = must(msg.Encode(flight))
	}
	must(c.conn.Write(flight))
}

func (c *protoClient) query(sql string) []string {
	c.send(&proto.Query{String: sql})
	return await[*proto.ReadyForQuery](c)
}

func (c *protoClient) batch(statements ...messages) []string {
	c.send(append(slices.Concat(statements...), &proto.Sync{})...)
	return await[*proto.ReadyForQuery](c)
}

// await reads up to a message of type Last, and returns a line for each row, error and notification.
func await[Last proto.BackendMessage](c *protoClient) (lines []string) {
	for {
		msg := must(c.Receive())
		switch msg := msg.(type) {
		case *proto.RowDescription:
			c.labels = nil
			for _, field := range msg.Fields {
				c.labels = append(c.labels, string(field.Name))
			}
		case *proto.DataRow:
			lines = append(lines, rowText(msg.Values))
		case *proto.CopyData:
			lines = append(lines, strings.TrimSpace(string(msg.Data)))
		case *proto.ErrorResponse:
			lines = append(lines, msg.Code)
		case *proto.NotificationResponse:
			lines = append(lines, msg.Payload)
		}
		if _, done := msg.(Last); done {
			return lines
		}
		if _, ready := msg.(*proto.ReadyForQuery); ready {
			panic(fmt.Sprintf("no %T came, but %q", *new(Last), lines))
		}
	}
}

// rowText spells values in text format as the scenario does.
func rowText(values [][]byte) string {
	var cells []string
	for _, value := range values {
		switch text := string(value); {
		case value == nil:
			cells = append(cells, "null")
		case text == "t":
			cells = append(cells, "true")
		case strings.HasPrefix(text, "{"), text == selectNumbers:
			cells = append(cells, text)
		default:
			cells = append(cells, strings.Replace(text, " ", "T", 1))
		}
	}
	return strings.Join(cells, "|")
}
