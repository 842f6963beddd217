package repair

import (
	"errors"
	"slices"

	"pgjury/internal/catalog"
)

// Gate returns nil if proposed surely keeps the meaning of failed, or else a
// short reason that quotes neither. The server must accept proposed, and it
// must have been through KeepLabels.
func Gate(schema *catalog.Schema, failed, proposed string) error {
	f, p := read(schema, failed), read(schema, proposed)
	t := translate(schema, failed)
	against := func(s *statement) error {
		return (&comparison{statement: p, original: f, dialect: t.Dialect, reach: likelySlip, failed: s.tidy(p)}).run()
	}
	err := against(f)
	if err != nil && t.SQL != failed && t.Doubt == "" {
		return against(read(schema, KeepLabels(failed, t.SQL)))
	}
	return err
}

// A comparison walks a failed statement and a proposal side by side. It is a
// fault of the proposal, which parses and so gives the scope of every name.
type comparison struct {
	fault
	failed *statement
	i      int // in failed, as at is in the proposal
}

// allowances are the only ways in which a proposal may differ. Each is asked
// where the two part, and returns how many tokens of each it accounts for.
var allowances = []func(*comparison) (failed, proposed int){
	sameMeaning,
	optionalWord,
	columnMeant,
	aliasExpanded,
	stringMeant,
	tableMeant,
	functionMeant,
	reservedQuoted,
	labelKept,
	subqueryNamed,
	joinCompleted,
	groupsKept,
	numberQuoted,
	argumentConverted,
}

func (c *comparison) run() error {
	if !c.failed.Terminated() || !c.Terminated() {
		return errors.New("a quote or comment is not closed")
	}
	for c.i < len(c.failed.Tokens) || c.at < len(c.Tokens) {
		if !c.step() {
			return errors.New("it changes " + c.subject())
		}
	}
	if !c.sameLabels() {
		return errors.New("it changes the column labels")
	}
	return nil
}

func (c *comparison) step() bool {
	for _, allow := range allowances {
		if failed, proposed := allow(c); failed+proposed > 0 {
			c.i, c.at = c.i+failed, c.at+proposed
			return true
		}
	}
	return false
}

var subjects = map[string]string{
	"select": "what is selected", "from": "the tables or their joins", "where": "a filter", "having": "a filter",
	"group": "the grouping", "order": "the order", "limit": "the limit", "offset": "the limit", "fetch": "the limit",
}

func (c *comparison) subject() string {
	for _, clause := range []string{c.failed.place(c.i).clause, c.place(c.at).clause} {
		if subjects[clause] != "" {
			return subjects[clause]
		}
	}
	return "the form of the statement"
}

// sameLabels looks into subqueries too if a star may pass their labels on.
func (c *comparison) sameLabels() bool {
	failed, proposed := []*block{c.failed.top}, []*block{c.top}
	if c.top == nil || c.failed.top == nil || slices.ContainsFunc(c.top.items, c.isStar) {
		failed, proposed = c.failed.blocks, c.blocks
	}
	return slices.EqualFunc(failed, proposed, func(f, p *block) bool {
		return slices.EqualFunc(f.items, p.items, func(f, p item) bool {
			return c.failed.label(f) == "" || c.failed.label(f) == c.label(p)
		})
	})
}

// same reports whether token i of a and token j of b mean the same.
func same(a *statement, i int, b *statement, j int) bool {
	if a.isName(i) && b.isName(j) {
		return a.name(i) == b.name(j)
	}
	return a.key(i) != "" && a.key(i) == b.key(j) ||
		a.Is(i, "<>", "!=") && b.Is(j, "<>", "!=") || a.Is(i, "==") && b.Is(j, "=")
}

// matches reports whether the tokens of sp in a come again in b, from j on.
func matches(a *statement, sp span, b *statement, j int) bool {
	return !sp.any(func(i int) bool { return !same(a, i, b, j+i-sp.from) })
}
