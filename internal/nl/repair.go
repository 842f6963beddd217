package nl

import (
	"context"
	"strings"

	"github.com/jackc/pgerrcode"

	"pgjury/internal/marker"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// ClaimsFailure picks the errors that can be about a statement's own text.
func (c *client) ClaimsFailure(code string) bool {
	config := &c.service.config
	if config.Model == nil || config.Defaults.Repair == repairOff {
		return false
	}
	return strings.HasPrefix(code, "42") && code != pgerrcode.InsufficientPrivilege ||
		code == pgerrcode.InvalidTextRepresentation || code == pgerrcode.InvalidDatetimeFormat
}

// repairable reports whether a failure may go to the jury at all.
func repairable(query string, failure *wire.Error) bool {
	inFunction := failure.Where != "" || failure.InternalQuery != ""
	// With a position, a data error is about a literal.
	aboutData := pgerrcode.IsDataException(failure.Code) && failure.Position == 0
	return !inFunction && !aboutData && len(query) <= maxQuestion && sqltext.LooksLikeRead(query) && !sqltext.IsProbe(query)
}

func (c *client) Mend(ctx context.Context, loan *wire.Loan, query string, failure *wire.Error) bool {
	c.borrow(loan)
	defer c.borrow(nil)
	if query = c.decode(query); !repairable(query, failure) {
		return false
	}
	scope, err := c.readSettings()
	if err != nil || scope.Repair != repairEager {
		return false
	}
	if !c.service.config.ShareValues && !sqltext.Maskable(query) {
		c.notice(scope, "no repair: the query's quotes are broken, so its values cannot be hidden from the model")
		return false
	}
	j := job{failed: query, code: failure.Code, complaint: c.decode(failure.Message)}
	if statements := marker.Split([]byte(query)); len(statements) == 1 {
		j.question = statements[0].Text
	}
	var fixed reply
	if err = c.readVersion(ctx, scope); err == nil {
		fixed, err = c.settle(ctx, scope, j)
	}
	if err != nil && ctx.Err() == nil {
		c.notice(scope, "no repair: "+asError(err).Message)
		return false
	}
	if err == nil {
		err = fixed.ran(c.db.Answer(ctx, fixed.sql))
	}
	if err != nil {
		c.tellError(ctx, err)
	}
	c.tellReady()
	return true
}
