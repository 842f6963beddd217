package nl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"

	"pgjury/cache"
	"pgjury/ensemble"
	"pgjury/internal/catalog"
	"pgjury/internal/guard"
	"pgjury/internal/marker"
	"pgjury/internal/repair"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// remedy is what was found for a failing statement. It is shared between clients.
type remedy struct {
	statement *sqltext.Statement // nil if there is no repair
	doubt     string             // why there is none, or why it is not sure; it holds no literal
	how       string
	byJury    bool
	approved  bool // by an operator
	blocked   bool // in every mode, since the store has not said whether it was rejected

	id     string                 // in the fix list, if it was reviewed
	recipe string                 // "" unless other clients may have it
	known  func(name string) bool // tells names from values, for masking

	only     string            // if set, the one text that it holds for
	template *sqltext.Template // or else, if there is a statement, how it takes other literals
}

func (r remedy) applies(mode string) bool {
	return r.statement != nil && !r.blocked && (r.approved || mode == repairEager || mode == repairSafe && r.doubt == "")
}

func (r remedy) reply() reply { return reply{sql: r.statement.SQL, written: r.statement} }

type remedyKey struct {
	view
	shape, text      string // the text only if the shape's remedy does not hold for it
	code, parameters string
	guidance, mode   string
	k                int
}

// deadline is the time that a client may be kept waiting for a repair.
func (c *client) deadline(s *scope) time.Duration {
	limit := s.RepairTimeout
	if c.loan.State().Status != wire.Idle { // it may hold locks
		limit /= 4
	} else if s.Repair == repairEager {
		limit = s.Timeout
	}
	return min(limit, cmp.Or(s.statementTimeout, limit))
}

// remedyFor looks for a repair, until its deadline.
func (c *client) remedyFor(ctx context.Context, s *scope, r request, failure *wire.Error) remedy {
	unreviewed := c.service.config.Store.Reviews() == nil
	hurried := *s
	hurried.Timeout = c.deadline(s)
	ctx, cancel := context.WithTimeoutCause(ctx, hurried.Timeout, errTimeout)
	defer cancel()
	defer c.db.Limit(s.Timeout)
	j := job{sql: c.decode(r.Query), parameters: r.ParameterOIDs, failure: c.readFailure(failure)}
	if s.Repair == repairSafe {
		j.procedure = ensemble.Majority
	}
	if statements := marker.Split([]byte(j.sql)); len(statements) == 1 && c.service.config.Ask.allows(c.login) {
		j.question = statements[0].Text
	}
	if c.misreads(j.sql) {
		return remedy{doubt: errOldEscapes.Message}
	} else if c.encode(j.sql) != r.Query { // a literal would change
		return remedy{doubt: "the statement's character set is not known"}
	}
	var found remedy
	err := c.readVersion(ctx, &hurried)
	if err == nil {
		s.view = hurried.view
		found, err = c.recall(ctx, &hurried, j)
	}
	if err != nil && errors.Is(context.Cause(ctx), errTimeout) {
		return remedy{doubt: "none was found within " + formatDuration(hurried.Timeout)}
	} else if err != nil {
		return remedy{doubt: asError(err).Message}
	}
	found.blocked = unreviewed
	return found
}

func (c *client) readFailure(e *wire.Error) *repair.Failure {
	return &repair.Failure{Code: e.Code, Message: c.decode(e.Message), Routine: e.Routine, Position: int(e.Position)}
}

// recall returns the remedy for statements of this shape, and finds it if need be.
func (c *client) recall(ctx context.Context, s *scope, j job) (remedy, error) {
	shape := sqltext.ShapeOf(j.sql)
	if found, decided, err := c.reviewed(ctx, s, j, shape); decided {
		return found, err
	}
	key := remedyKey{s.view, shape.Key, "", j.failure.Code, fmt.Sprint(j.parameters), j.question, s.Repair, s.K}
	for ; ; key.text = j.sql {
		found, fresh, err := remember(ctx, c, s, c.service.remedies, key, func(w *waiting) (remedy, cache.Sharing, error) {
			return c.find(ctx, s, j, w)
		})
		switch {
		case err != nil || fresh:
			return found, err
		case found.only != "" && found.only != j.sql:
			continue
		case found.statement == nil:
			return found, nil
		case found.only == "":
			found.statement = found.template.Fill(shape)
		}
		found.how += " (cached)"
		return found, c.recheck(ctx, s, found.reply())
	}
}

// find tries the rules, and then the jury.
func (c *client) find(ctx context.Context, s *scope, j job, w *waiting) (remedy, cache.Sharing, error) {
	schema, err := c.schemaOf(ctx, s)
	if err != nil {
		return remedy{}, cache.Private, err
	}
	fix, err := repair.Mend(ctx, c.checker(j), schema, j.sql, *j.failure)
	found, sharing := remedy{doubt: fix.Doubt, how: "by rule: " + strings.Join(fix.Rules, ", ")}, cache.Kept
	if err == nil && fix.Failure != nil {
		rest := j
		rest.sql, rest.failure = fix.SQL, fix.Failure
		fix.SQL, found, sharing, err = c.askJury(ctx, s, rest, schema, w)
		found.doubt = cmp.Or(found.doubt, fix.Doubt)
	}
	if err == nil && fix.SQL != "" {
		found, err = c.admit(ctx, s, found, fix.SQL)
	}
	if found.statement != nil {
		found.template = sqltext.NewTemplate(j.sql, found.statement, !found.byJury)
	}
	if found.statement != nil && found.template == nil || blamesLiteral(j.failure) || blamesLiteral(fix.Failure) {
		found.only = j.sql
	}
	if found.known = schema.Names(); found.statement != nil && sharing == cache.Kept && (j.question == "" || !found.byJury) {
		found.recipe = found.toRecipe(j.sql)
	}
	return found, sharing, err
}

func blamesLiteral(failure *repair.Failure) bool {
	return failure != nil && pgerrcode.IsDataException(failure.Code)
}

// admit makes sql the remedy's statement, if the guard lets it.
func (c *client) admit(ctx context.Context, s *scope, found remedy, sql string) (_ remedy, err error) {
	if found.statement, err = sqltext.Parse(sql); err != nil {
		return remedy{doubt: "the repair is beyond pgjury's parser"}, nil
	}
	err = c.recheck(ctx, s, found.reply())
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		return remedy{doubt: refusal.Reason}, nil
	}
	return found, err
}

// checker has the server check each step of the rules. Any error but one about the text ends the repair.
func (c *client) checker(j job) repair.Check {
	return func(ctx context.Context, sql string) (*repair.Failure, error) {
		err := c.db.Check(ctx, c.encode(sql), j.parameters)
		if failure, ok := errors.AsType[*wire.Error](err); ok && !unlucky(failure) {
			return c.readFailure(failure), nil
		}
		return nil, err
	}
}

// askJury returns the jury's repair of what the rules left, or "" and why there is none.
func (c *client) askJury(ctx context.Context, s *scope, j job, schema *catalog.Schema, w *waiting) (string, remedy, cache.Sharing, error) {
	if why := c.noUseForJury(s, j, schema); why != "" {
		return "", remedy{doubt: why}, cache.Kept, nil
	}
	if err := c.service.health.check(s, c.service.modelStatus("")); err != nil && c.experiment == nil {
		return "", remedy{}, cache.Private, err
	}
	start := time.Now()
	d, sharing := c.decide(ctx, s, j, w)
	if refusal, ok := errors.AsType[*ensemble.NoAnswer](d.err); ok {
		return "", remedy{doubt: repairRefusals[refusal.Kind]}, sharing, nil
	} else if d.err != nil {
		if !d.unlucky {
			c.service.health.note(ctx, s, d.err, time.Since(start))
		}
		return "", remedy{}, cache.Private, d.err
	}
	sql, err := throughGate(schema, j.sql, d.agreeing)
	found := remedy{how: "by the jury: " + d.vote, byJury: true}
	if err != nil {
		found.doubt = "It was not applied: " + err.Error() + "."
	}
	return sql, found, sharing, nil
}

// A jury's own reason may quote a value, so these stand in for it.
var repairRefusals = map[ensemble.NoAnswerKind]string{
	ensemble.NothingRan:    "no agent wrote a query that runs",
	ensemble.Unanswerable:  "the agents found nothing in the schema that the query could mean",
	ensemble.NoClearWinner: "the agents did not agree",
	ensemble.AsksForWrite:  "the agents proposed a change of data",
}

func (c *client) noUseForJury(s *scope, j job, schema *catalog.Schema) string {
	switch config := &c.service.config; {
	case config.Model == nil:
		return "no rule applies, and the proxy runs with --model none"
	case j.failure.Code == pgerrcode.InsufficientPrivilege:
		return "the role lacks a privilege"
	case schema.Conceals(j.sql):
		return errConcealed.Message
	case !config.ShareValues && !sqltext.Maskable(j.sql):
		return errUnmaskable.Message
	case s.Repair == repairSafe && repair.Hopeless(schema, j.sql, *j.failure):
		return "no repair could be sure"
	}
	return ""
}

// throughGate returns the first of the proposals that the gate accepts, or else the very first and the gate's reason.
func throughGate(schema *catalog.Schema, failed string, proposals []*sqltext.Statement) (first string, reason error) {
	for _, proposal := range proposals {
		sql := repair.KeepLabels(failed, proposal.SQL)
		err := repair.Gate(schema, failed, sql)
		if err == nil {
			return sql, nil
		}
		first, reason = cmp.Or(first, sql), cmp.Or(reason, err)
	}
	return first, reason
}
