package nl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/ensemble"
	"pgjury/internal/marker"
	"pgjury/internal/sandbox"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

var (
	aboutSpeed = regexp.MustCompile(`(?i)\b((too|is|very|so|runs|'s) slow|slowly|(it|this|run|be|go) (faster|quicker)|speed (it |this )?up|` +
		`optimi[sz]e|inefficient|time[sd] out|takes\b.*\b(long|ages|forever|seconds|minutes|hours))\b|^(slow|faster|performance)\W*$`)
	aboutRows = regexp.MustCompile(`(?i)\b(wrong|incorrect|missing|duplicate|instead|expected|too (many|few|high|low))`)

	errConcealed  = wire.Errorf("42501", "the query names a table or column that is hidden from the model")
	errUnmaskable = wire.Errorf("42601", "the query's quotes are broken, so its values cannot be hidden from the model")
)

// resolveComplaint is resolve for nl-fix:. A fix that cannot be run for the client is returned as text.
func (c *client) resolveComplaint(ctx context.Context, s marker.Statement, parse *pgproto3.Parse) (reply, error) {
	j, err := c.complaintJob(s, c.decode(s.Text), cmp.Or(parse, &pgproto3.Parse{}).ParameterOIDs)
	if err != nil {
		return reply{}, err
	}
	r, err := c.answer(ctx, j)
	if err != nil {
		return reply{}, err
	}
	if last := c.conversation.last.statement; last != nil && last.SQL == j.sql && !j.writes() {
		c.conversation.last.statement = r.written
	}
	c.previous = append(c.previous[:0], c.encode(r.sql)...)
	unbound := sqltext.Parameters(j.sql) != nil
	binds := unbound && parse != nil && s.SQL != ""
	if !j.writes() && (!unbound || binds && !j.slow) {
		return r, nil
	}
	if binds { // the client will send its values all the same
		described := sandbox.Prepared{SQL: r.sql, Parameters: parse.ParameterOIDs}
		err = c.db.Describe(ctx, &described)
		parse.ParameterOIDs = described.Parameters
	}
	return reply{sql: selectText("sql", r.sql)}, err
}

// complaintJob reads an nl-fix: and the statement beside it, or else the one before.
func (c *client) complaintJob(s marker.Statement, complaint string, parameters []uint32) (job, error) {
	text := c.decode(cmp.Or(s.SQL, string(c.previous)))
	ts := sqltext.Lex(text).Trim()
	j := job{
		question: complaint, sql: ts.Join(text, func(t sqltext.Token) string { return t.Text }), parameters: parameters,
		slow: aboutSpeed.MatchString(complaint) && !aboutRows.MatchString(complaint),
	}
	switch {
	case len(ts) == 0:
		return j, wire.Errorf("42601", "there is no statement to fix").
			WithHint("Run it first, or write it beside the marker, as in: SELECT ... /* nl-fix: it counts refunds too */")
	case len(text) > maxText:
		return j, wire.Errorf("54000", "the statement to fix is longer than %d kB", maxText>>10)
	case slices.ContainsFunc(ts, func(t sqltext.Token) bool { return t.Text == ";" }):
		return j, wire.Errorf("42601", "nl-fix: takes one statement, so none of these was run")
	case c.misreads(text):
		return j, errOldEscapes
	case !c.service.config.ShareValues && !sqltext.Maskable(j.sql):
		return j, errUnmaskable
	}
	return j, nil
}

// baseline holds the proposals for a complaint against the statement complained of.
type baseline struct {
	result ensemble.Result
	cost   float64            // of its plan, if the complaint is about speed
	costs  map[string]float64 // of the proposals that are cheaper
}

// cheaper is the share of a plan's cost below which another counts as better.
const cheaper = 0.95

// examine runs the statement of a complaint in the sandbox, and tells the agents what it gives.
func (t *trials) examine(ctx context.Context, task *ensemble.Task) error {
	result, err := t.try(ctx, task.SQL, false)
	rejection, rejected := errors.AsType[*ensemble.Rejection](err)
	switch {
	case rejected && t.job.slow && t.unlucky:
		return wire.Errorf(codeCanceled, "no answer: the query did not finish, so no rows could be compared with its own").
			WithHint("Ask again with a longer nl.timeout: the query gets half of it.")
	case rejected:
		task.Error = rejection.Reason
		return nil
	case err != nil:
		return err
	case t.dry:
		return nil
	}
	r := &baseline{result: result, costs: map[string]float64{}}
	if task.Result = result.Preview; t.job.slow {
		plan, err := t.plan(ctx, t.ran[task.SQL])
		if err != nil {
			return err
		}
		r.cost, task.Result, task.Plan = plan.Cost, "", plan.outline(t.schema.Shows, "")
	}
	t.baseline, t.exposedInSchema = r, t.exposedInSchema || t.exposedInTrial // every prompt has those rows
	return nil
}

// hold rejects a proposal that cannot be what the complaint asks for.
func (r *baseline) hold(ctx context.Context, t *trials, sql string, result ensemble.Result) error {
	same := result.Digest.Set == r.result.Digest.Set
	if !t.job.slow {
		if same && (!result.Ordered || result.Digest == r.result.Digest) && result.Preview == r.result.Preview {
			return &ensemble.Rejection{Reason: "it gives the same result as the query that was complained of"}
		}
		return nil
	}
	if !same || r.result.Ordered && (!result.Ordered || result.Digest != r.result.Digest) {
		return &ensemble.Rejection{Reason: "its rows, or their order, differ from those of the slow query"}
	}
	plan, err := t.plan(ctx, t.ran[sql])
	if err != nil {
		return err
	}
	if plan.Cost > cheaper*r.cost {
		return &ensemble.Rejection{Reason: "its plan is no cheaper than that of the slow query"}
	}
	r.costs[sql] = plan.Cost
	return nil
}

// cheapest needs no vote, since every submission that ran has been checked.
func (r *baseline) cheapest(agents []ensemble.Agent) (sql, summary string) {
	for _, a := range agents {
		if cost, ok := r.costs[a.SQL]; ok && a.Outcome == ensemble.Answered && (sql == "" || cost < r.costs[sql]) {
			sql = a.SQL
		}
	}
	return sql, fmt.Sprintf("the same rows, at an estimated cost of %.2f in place of %.2f", r.costs[sql], r.cost)
}
