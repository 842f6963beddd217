package nl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgjury/ensemble"
	"pgjury/internal/sandbox"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// plan is the part of EXPLAIN's output that holds no literal.
type plan struct {
	Node     string  `json:"Node Type"`
	Role     string  `json:"Parent Relationship"`
	Relation string  `json:"Relation Name"`
	Alias    string  `json:"Alias"`
	Cost     float64 `json:"Total Cost"`
	Rows     float64 `json:"Plan Rows"`
	Plans    []plan
}

const (
	// costPerSecond is about ten times what a server gets through, since estimates err.
	costPerSecond = 1e6
	// Below these, running a trial is as cheap as avoiding it.
	costWorthSaving, rowsWorthSaving = 2_000, 10_000
)

// plan explains a statement that has passed the guard.
func (t *trials) plan(ctx context.Context, statement *sqltext.Statement) (plan, error) {
	rows, err := t.db.Query(ctx, "EXPLAIN (FORMAT JSON) "+statement.SQL)
	if err != nil {
		return plan{}, err
	}
	var explained [1]struct{ Plan plan }
	err = json.Unmarshal([]byte(rows[0][0]), &explained)
	return explained[0].Plan, err
}

// tooCostly reports whether a plan could not finish in time. A planner method that is turned off makes any cost huge.
func (t *trials) tooCostly(ctx context.Context, p plan) bool {
	if p.Cost <= t.maxCost || t.job.slow {
		return false
	}
	off, err := t.db.Query(ctx, `SELECT FROM pg_catalog.pg_settings WHERE pg_catalog.starts_with(name, 'enable_') AND setting OPERATOR(pg_catalog.<) boot_val`)
	return err == nil && len(off) == 0
}

// outline leaves out costs, which tell of the data, and the tables behind a view that the role cannot see.
func (p plan) outline(visible func(name string) bool, indent string) string {
	text := indent + p.Node
	if visible(p.Relation) {
		text += " on " + p.Relation
	}
	if p.Role == "SubPlan" {
		text += " (a subquery, which may run once per row)"
	}
	for _, child := range p.Plans {
		text += fmt.Sprint("\n", child.outline(visible, indent+" "))
	}
	return text
}

// spelledOut matches the nodes of which EXPLAIN VERBOSE shows all that decides
// their rows, but for a limit. It omits a window's frame, for one.
var spelledOut = regexp.MustCompile(`^((Seq|Index|Index Only|Bitmap Heap|Bitmap Index) Scan|Bitmap(And|Or)|(Hash|Merge) Join|Nested Loop|` +
	`Hash|Aggregate|Group|(Incremental )?Sort|Limit|Gather( Merge)?|Materialize|Memoize|(Merge )?Append|Result)$`)

// aliases lists those of the plan's tables, and reports whether all of the plan is spelled out.
func (p plan) aliases() (aliases []string, ok bool) {
	if ok = spelledOut.MatchString(p.Node) && p.Role != "SubPlan" && p.Role != "InitPlan"; p.Alias != "" {
		aliases = []string{p.Alias}
	}
	for _, child := range p.Plans {
		more, childOK := child.aliases()
		aliases, ok = append(aliases, more...), ok && childOK
	}
	return aliases, ok
}

// workOf returns a text that two statements share only if they are the same
// work with the same rows, or "" if that cannot be told or is not worth it.
func (t *trials) workOf(ctx context.Context, statement *sqltext.Statement, p plan) string {
	aliases, ok := p.aliases()
	if !ok || p.Cost < costWorthSaving || t.job.sql != "" { // a complaint may be about labels
		return ""
	}
	rows, err := t.db.Query(ctx, "EXPLAIN (VERBOSE, COSTS OFF) "+statement.SQL)
	described := sandbox.Prepared{SQL: statement.SQL}
	if err != nil || t.db.Describe(ctx, &described) != nil {
		return ""
	}
	var work strings.Builder
	fmt.Fprintln(&work, len(described.Columns)) // the plan's output also has those that are only sorted by
	for _, row := range rows {
		if line := strings.TrimSpace(row[0]); !strings.HasPrefix(line, "Query Identifier") {
			fmt.Fprintln(&work, len(row[0])-len(line), withoutAliases(line, aliases))
		}
	}
	ts := sqltext.Lex(statement.SQL)
	if i := slices.IndexFunc(ts, func(t sqltext.Token) bool { return slices.Contains([]string{"limit", "offset", "fetch"}, t.Key()) }); i >= 0 {
		work.WriteString(sqltext.Canonical(statement.SQL[ts[i].Start:]))
	}
	return work.String()
}

// withoutAliases numbers the tables in a line of a plan.
func withoutAliases(line string, aliases []string) string {
	ts := sqltext.Lex(line)
	if last := len(ts) - 1; ts.Is(last-2, ".") && ts.Is(last-4, "on") { // on public.orders o
		ts = ts[:last]
	}
	i := -1
	return ts.Join(line, func(t sqltext.Token) string {
		if i++; ts.Is(i+1, ".") && !ts.Is(i-1, "on") && !ts.Is(i+3, "(") && slices.Contains(aliases, t.Value()) {
			return fmt.Sprint("#", slices.Index(aliases, t.Value()))
		}
		return t.Text
	})
}

// weigh runs a statement unless its plan is hopeless, or is that of one which has run.
func (t *trials) weigh(ctx context.Context, sql string, statement *sqltext.Statement, trial bool) (ensemble.Result, error) {
	if t.dry {
		return t.run(ctx, sql, statement)
	}
	p, err := t.plan(ctx, statement)
	if failure, ok := errors.AsType[*wire.Error](err); ok && unlucky(failure) && ctx.Err() == nil {
		t.unlucky = true
		return ensemble.Result{}, &ensemble.Rejection{Reason: nameOf(failure.Code)}
	} else if err != nil { // running it tells what may be said of the error
		return t.run(ctx, sql, statement)
	}
	if trial && p.Rows > rowsWorthSaving {
		first := *statement
		first.SQL = fmt.Sprintf("SELECT * FROM (%s) trial LIMIT %d", statement.SQL, previewRows+1)
		result, err := t.weigh(ctx, sql, &first, false)
		result.Preview, result.Partial = strings.Replace(result.Preview, countRows(previewRows+1), "(many rows)", 1), true
		return result, err
	}
	if t.tooCostly(ctx, p) {
		return ensemble.Result{}, &ensemble.Rejection{Reason: "the query would take too long: check that every join has its condition"}
	}
	work := t.workOf(ctx, statement, p)
	result, known := t.byWork[work]
	if !known {
		if result, err = t.run(ctx, sql, statement); err == nil && work != "" {
			t.byWork[work] = result
		}
	}
	result.Ordered = statement.Ordered
	return result, err
}
