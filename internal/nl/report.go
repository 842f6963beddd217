package nl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/ensemble"
	"pgjury/internal/budget"
	"pgjury/internal/guard"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

const (
	codeCanceled = "57014" // query_canceled
	codeWrite    = "25006" // read_only_sql_transaction
	codeNoAnswer = "P0002" // no_data_found
	codeNoModel  = "58000" // system_error
)

var errTimeout = errors.New("nl.timeout has passed")

func (c *client) tell(severity, code, message string) {
	c.loan.Tell(&pgproto3.NoticeResponse{Severity: severity, SeverityUnlocalized: severity, Code: code, Message: c.encode(message)})
}

func (c *client) notice(s *scope, message string) {
	if !s.quiet {
		c.tell("NOTICE", "00000", message)
	}
}

func (c *client) tellError(ctx context.Context, err error) { c.tellFailure(ctx, c.forClient(err)) }

// tellFailure sends failure, or the error for a cancel if that is what caused it.
func (c *client) tellFailure(ctx context.Context, failure *wire.Error) {
	if ctx.Err() != nil {
		failure = wire.Errorf(codeCanceled, "canceling statement due to user request")
	}
	c.loan.Tell(failure)
}

// forClient readies an error of ours, or of SQL that the client did not send.
func (c *client) forClient(err error) *wire.Error {
	e := *asError(err)
	e.Position = 0
	e.Message, e.Detail, e.Hint = c.encode(e.Message), c.encode(e.Detail), c.encode(e.Hint)
	return &e
}

func (c *client) explainTimeout(ctx context.Context, s *scope, err error) error {
	if !errors.Is(context.Cause(ctx), errTimeout) {
		return err
	}
	return wire.Errorf(codeCanceled, "no answer within nl.timeout (%s): %s",
		formatDuration(s.Timeout), c.service.modelStatus("the jury had not decided")).
		WithHint("Ask again with a longer nl.timeout or a smaller nl.k.")
}

// asError returns err as the client sees it.
func asError(err error) *wire.Error {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e
	}
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		return wire.Errorf(codeWrite, "pgjury's SQL for this statement may no longer run: %s", refusal.Reason)
	}
	if exceeded, ok := errors.AsType[budget.Exceeded](err); ok {
		return wire.Errorf("53400", "no answer: %v", exceeded) // configuration_limit_exceeded
	}
	refusal, ok := errors.AsType[*ensemble.NoAnswer](err)
	if !ok {
		return wire.Errorf(codeNoModel, "no answer: %v", err)
	}
	e := wire.Errorf(codeNoAnswer, "no answer: %s", refusal.Reason)
	if refusal.Kind == ensemble.AsksForWrite {
		e.Code, e.Detail = codeWrite, refusal.Candidates[0].SQL
		return e.WithHint("pgjury never runs a change. Read the statement, and run it yourself if it is right.")
	}
	var lines []string
	for _, candidate := range refusal.Candidates {
		outcome := fmt.Sprintf("votes: %d", candidate.Votes)
		if candidate.Error != "" {
			outcome = "failed: " + oneLine(candidate.Error)
		}
		lines = append(lines, oneLine(candidate.SQL)+"  -- "+outcome)
	}
	e.Detail = strings.Join(lines, "\n")
	return e.WithHint("Name the tables or columns that you mean. SHOW nl.last lists what each agent did.")
}

func oneLine(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", " ") }

// lastRow is a row of SHOW nl.last.
type lastRow struct {
	skill, sql, outcome string
	group, wins         int
	usage               ensemble.Usage
	time                time.Duration
}

func lastRows(verdict *ensemble.Verdict) []lastRow {
	var rows []lastRow
	judging := verdict.Usage
	for _, agent := range verdict.Agents {
		outcome := string(agent.Outcome)
		if agent.Reason != "" {
			outcome += ": " + oneLine(agent.Reason)
		}
		rows = append(rows, lastRow{agent.Skill, agent.SQL, outcome, agent.Group, agent.Wins, agent.Usage, agent.Time})
		judging.Add(ensemble.Usage{Prompt: -agent.Usage.Prompt, Cached: -agent.Usage.Cached, Completion: -agent.Usage.Completion})
	}
	if judging.Prompt+judging.Completion > 0 {
		rows = append(rows, lastRow{skill: "(judge)", outcome: verdict.Summary, usage: judging})
	}
	return rows
}

// selectLast returns SQL for the rows, so that the server gives them their types and formats.
func selectLast(rows []lastRow) string {
	var values strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&values, ", (%s, %s, %s, %d, %d, %d, %d, %d)", literal(row.skill), literal(row.sql), literal(row.outcome),
			row.group, row.wins, row.usage.Prompt+row.usage.Completion, row.usage.Cached, row.time.Milliseconds())
	}
	return `SELECT skill, nullif(sql, '') AS sql, outcome, nullif(result, 0) AS result_group, wins, tokens, cached_tokens,
		ms * interval '1 ms' AS time
		FROM (VALUES ('', '', '', 0, 0, 0, 0, 0)` + values.String() + `)
		AS agents (skill, sql, outcome, result, wins, tokens, cached_tokens, ms) OFFSET 1`
}

func selectText(column, text string) string {
	return "SELECT " + literal(text) + "::pg_catalog.text AS " + sqltext.QuoteIdent(column)
}

func literal(text string) string { return sqltext.QuoteLiteral(sendable(text)) }

// sendable drops what a model may write but the protocol cannot carry.
func sendable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\ufffd")
}
