package wire_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"pgregory.net/rapid"

	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
)

type flight = []pgproto3.FrontendMessage

var (
	anyName = rapid.SampledFrom([]string{"", "", "a", "b"})
	anySQL  = rapid.SampledFrom([]string{
		"", "select 1", "select n from t order by n", "select generate_series(1, 5)", "select 1 / (3 - generate_series(1, 5))",
		"select nothing", "select 1; select 2", "insert into t values (1) returning n", "delete from t",
		"copy t to stdout",
		"set application_name = 'other'", "do $$ begin raise notice 'hello'; end $$",
		"select length('" + strings.Repeat("x", 70_000) + "')", "select repeat('y', 300000)",
	})
	anyControl = rapid.SampledFrom([]string{"begin", "begin", "commit", "rollback", "savepoint s", "rollback to s"})
	anyObject  = rapid.SampledFrom([]byte{'S', 'P'})
)

func anyFlight(t *rapid.T) flight {
	name, portal := anyName.Draw(t, "statement"), anyName.Draw(t, "portal")
	sql, control := anySQL.Draw(t, "sql"), anyControl.Draw(t, "control")
	if sql == "select 1" { // a shape that no handler has seen
		sql += fmt.Sprint(" as c", rapid.Uint32().Draw(t, "label"))
	}
	execute := &pgproto3.Execute{Portal: portal, MaxRows: rapid.Uint32Range(0, 2).Draw(t, "rows")}
	bind := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: name, ResultFormatCodes: []int16{rapid.Int16Range(0, 1).Draw(t, "format")}}
	data := &pgproto3.CopyData{Data: []byte(rapid.SampledFrom([]string{"1\n", "2\n", "bad\n"}).Draw(t, "data"))}
	end := rapid.SampledFrom(flight{&pgproto3.CopyDone{}, &pgproto3.CopyFail{Message: "no"}}).Draw(t, "end")
	return rapid.SampledFrom([]flight{
		{query(sql)},
		{&pgproto3.Parse{Name: name, Query: sql}},
		{&pgproto3.Parse{Name: name, Query: sql}, bind, execute},
		proxytest.Batch(sql),
		{query(control)},
		// The portal is closed because PostgreSQL 15 can crash if it is run again in an aborted transaction.
		append(proxytest.Statement(control), &pgproto3.Close{ObjectType: 'P'}),
		{bind},
		{execute},
		{&pgproto3.Describe{ObjectType: anyObject.Draw(t, "object"), Name: name}},
		{&pgproto3.Close{ObjectType: anyObject.Draw(t, "object"), Name: name}},
		{&pgproto3.FunctionCall{Function: 177, Arguments: [][]byte{[]byte("2"), []byte("3")}}},
		{flush},
		{endBatch},
		{query("copy t from stdin"), data, end},
		append(proxytest.Batch("copy t from stdin"), data, end, endBatch, query("")), // which ends the statement, lest it run again with no data
	}).Draw(t, "flight")
}

// replies sends the messages in pieces of the given size, and returns all that comes back.
func replies(t *rapid.T, url string, msgs flight, piece int) (all []string) {
	raw := proxytest.Dial(t, url)
	defer raw.Conn.Close()
	var data []byte
	for _, msg := range slices.Concat(flight{query("create temp table t(n int unique)")}, msgs, flight{endBatch, query("rollback"), query("select 'end'")}) {
		data, _ = msg.Encode(data)
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		for chunk := range slices.Chunk(data, max(piece, len(data)/200)) {
			_, _ = raw.Conn.Write(chunk)
		}
	}()
	for msg := raw.Receive(); proxytest.Brief(msg) != "D:end"; msg = raw.Receive() {
		if e, ok := msg.(*pgproto3.ErrorResponse); ok {
			e.SchemaName = "" // each session has its own for temporary tables
		} else if row, ok := msg.(*pgproto3.RowDescription); ok && len(row.Fields) > 0 {
			row.Fields[0].TableOID = 0
		}
		encoded, _ := msg.Encode(nil)
		all = append(all, string(encoded))
	}
	<-written
	return all
}

func TestRandomSequencesGetTheServersOwnReplies(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, db *pgtest.DB, url string) {
		rapid.Check(t, func(t *rapid.T) {
			msgs := slices.Concat(rapid.SliceOfN(rapid.Custom(anyFlight), 5, 40).Draw(t, "flights")...)
			want := replies(t, db.URL(), msgs, 1<<20)
			got := replies(t, url, msgs, rapid.SampledFrom([]int{1, 7, 1 << 20}).Draw(t, "piece"))
			if !slices.Equal(got, want) {
				t.Fatalf("got  %s\nwant %s", fmt.Sprintf("%.30q", got), fmt.Sprintf("%.30q", want))
			}
		})
	})
}
