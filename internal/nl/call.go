package nl

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"pgjury/internal/marker"
	"pgjury/internal/sandbox"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// awaitingQuestion has the parameter and the column of nl.ask($1), for a client to describe.
const awaitingQuestion = "SELECT NULL::pg_catalog.jsonb AS ask WHERE $1::pg_catalog.text IS NULL"

func isBoundLater(s marker.Statement) bool { return s.Kind == marker.Call && s.Text == "$1" }

// resolveCall is resolve for nl.ask().
func (c *client) resolveCall(ctx context.Context, s marker.Statement, prepared bool) (reply, error) {
	switch {
	case isBoundLater(s) && prepared:
		return reply{sql: awaitingQuestion}, nil
	case isBoundLater(s):
		return reply{}, wire.Errorf("42P02", "there is no parameter $1")
	case c.misreads(s.Text):
		return reply{}, errOldEscapes
	}
	return c.call(ctx, sqltext.Lex(c.decode(s.Text))[0].Value())
}

// hintAtCall explains the server's error for an nl.ask that is not in the form
// that we answer, and reports whether it was that.
func hintAtCall(sql string, failure *wire.Error) bool {
	misplaced := failure.Code == pgerrcode.InvalidSchemaName && callsAsk.MatchString(sql)
	if misplaced && failure.Hint == "" {
		failure.Hint = "pgjury answers only the whole statement SELECT * FROM nl.ask(QUESTION), with $1 or a string as the question."
	}
	return misplaced
}

var callsAsk = regexp.MustCompile(`(?i)\bnl\s*\.\s*ask\s*\(`)

// bindCall returns a copy of a pinned nl.ask($1) that has the answer to the bound question.
func (c *client) bindCall(ctx context.Context, pin pinned, bind pgproto3.Bind) (_ *pinned, err error) {
	texts := []uint32{pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID}
	if len(bind.Parameters) != 1 || !slices.Contains(texts, pin.prepared.Parameters[0]) {
		return nil, wire.Errorf("42883", "nl.ask takes one parameter, of type text")
	}
	if pin.reply, err = c.call(ctx, c.decode(string(bind.Parameters[0]))); err != nil {
		return nil, err
	}
	pin.prepared.SQL = pin.reply.sql
	return &pin, c.db.Begin()
}

// call answers a question with a jsonb value for each row. One connection may
// carry many people's questions, so none is part of a conversation.
func (c *client) call(ctx context.Context, question string) (reply, error) {
	r, err := c.answer(ctx, job{question: strings.Join(strings.Fields(question), " ")})
	if err != nil {
		return r, err
	}
	described := sandbox.Prepared{SQL: r.sql}
	if err := r.ran(c.db.Describe(ctx, &described)); err != nil {
		return r, err
	}
	r.sql = "SELECT pg_catalog.to_jsonb(answer.*) AS ask FROM (" + r.sql + ") answer"
	if keys := c.distinctNames(described.Columns); keys != nil {
		r.sql += "(" + strings.Join(keys, ", ") + ")"
	}
	return r, nil
}

// distinctNames numbers repeated column names, of which jsonb would keep only the last.
func (c *client) distinctNames(columns sandbox.Columns) (quoted []string) {
	taken := map[string]bool{}
	for _, column := range columns {
		own := c.decode(string(column.Name))
		name := own
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%.14s_%d", own, n) // within 63 bytes
		}
		taken[name], quoted = true, append(quoted, sqltext.QuoteIdent(name))
	}
	return quoted
}
