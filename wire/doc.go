// Package wire is a PostgreSQL protocol proxy that can lend a client's backend
// connection to a Handler. It knows no SQL and no model.
//
// A connection logs in on a goroutine of its own and then moves to an event
// loop, which relays bytes and reads little more than message headers.
//
//	server.go    accepts connections and owns the loops
//	startup.go   reads a client's first packets: TLS, version, cancel
//	backend.go   the backend's address and sslmode, and dialling it
//	spare.go     dials ahead while clients keep arriving
//	login.go     passes the login through
//	scram.go     SCRAM when both legs have TLS
//	cancel.go    cancel requests
//	link.go      one leg, while logging in
//	socket.go    one leg, on a loop
//	loop.go      the event loop; sys_*.go and send_linux.go hold its system calls
//	session.go   a relayed connection: reading, back-pressure, closing
//	batch.go     fewer, larger reads during a long result
//	route.go     cuts both streams into messages and routes them
//	protocol.go  the state machine: which reply answers which request
//	flight.go    takes back requests that failed before anything ran
//	loan.go      a Handler's use of the connection
package wire
