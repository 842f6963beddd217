package nl

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgerrcode"

	"pgjury/ensemble"
	"pgjury/internal/repair"
	"pgjury/internal/sandbox"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// Try runs an agent's SQL. If that answers a question and the server refuses
// its text, the rules mend it: they are surer and far quicker than another turn.
func (t *trials) Try(ctx context.Context, sql string, trial bool) (ensemble.Result, error) {
	if tables, ok := strings.CutPrefix(sql, "DESCRIBE "); ok && trial {
		return ensemble.Result{Preview: t.schema.More(tables), Partial: true}, nil
	}
	result, err := t.try(ctx, sql, trial)
	fault, rejected := errors.AsType[*ensemble.Rejection](err)
	if !rejected || fault.Write || t.unlucky || len(sql) > maxText || !sqltext.LooksLikeRead(sql) {
		return result, err
	}
	failure, err := t.check(ctx, sql)
	if failure == nil {
		return result, orFault(err, fault)
	}
	if fault.Unknown = unknownName(failure); t.job.sql != "" {
		return result, fault
	}
	mended, err := repair.Finish(ctx, t.check, t.schema, sql, *failure)
	if mended == "" {
		return result, orFault(err, fault)
	}
	if result, err = t.try(ctx, mended, trial); err != nil {
		return result, orFault(err, fault)
	}
	result.Mended, result.Fault = mended, fault
	return result, nil
}

// orFault returns err if it must end the run. Otherwise the agent hears of its own fault, not of ours.
func orFault(err error, fault *ensemble.Rejection) error {
	_, rejected := errors.AsType[*ensemble.Rejection](err)
	if failure, ok := errors.AsType[*wire.Error](err); err == nil || rejected || ok && unlucky(failure) {
		return fault
	}
	return err
}

// check is a repair.Check in the sandbox.
func (t *trials) check(ctx context.Context, sql string) (*repair.Failure, error) {
	err := t.db.Describe(ctx, &sandbox.Prepared{SQL: sql, Parameters: t.job.parameters})
	if e, ok := errors.AsType[*wire.Error](err); ok && !unlucky(e) {
		return &repair.Failure{Code: e.Code, Message: e.Message, Routine: e.Routine, Position: int(e.Position)}, nil
	}
	return nil, err
}

func unknownName(failure *repair.Failure) string {
	switch {
	case failure.Code == pgerrcode.UndefinedTable:
		return "table"
	case failure.Code == pgerrcode.UndefinedColumn:
		return "column"
	case failure.Code == pgerrcode.UndefinedFunction && failure.Routine != "op_error":
		return "function"
	}
	return ""
}
