package repair

import (
	"slices"

	"pgjury/internal/sqltext"
)

// sameMeaning takes a qualified name as a whole.
func sameMeaning(c *comparison) (failed, proposed int) {
	n := 1
	if r, ok := c.refAt(c.at); ok {
		n = r.len()
	}
	if !matches(c.statement, span{c.at, c.at + n}, c.failed, c.i) {
		return 0, 0
	}
	return n, n
}

func (s *statement) isOptional(i int) bool {
	switch s.key(i) {
	case "as": // but '1' AS day is not '1' day
		return s.isName(i+1) && (!suffixes[s.key(i+1)] || s.Is(i-1, ")")) && s.endsOperand(i-1)
	case "inner":
		return s.Is(i+1, "join") && s.endsOperand(i-1)
	case "outer":
		return s.Is(i+1, "join") && s.Is(i-1, "left", "right", "full")
	case "asc":
		return s.place(i).clause == "order" && s.endsOperand(i-1) && !s.Is(i+1, "desc")
	}
	return false
}

func optionalWord(c *comparison) (failed, proposed int) {
	switch {
	case c.failed.isOptional(c.i) && (!c.failed.Is(c.i, "as") || c.isName(c.at)):
		return 1, 0
	case c.isOptional(c.at) && (!c.Is(c.at, "as") || same(c.failed, c.i, c.statement, c.at+1)):
		return 0, 1
	}
	return 0, 0
}

// written returns the failed statement's column as if it stood in the proposal,
// in the place of the n tokens there, and its own length.
func (c *comparison) written(n int) (r ref, length int, ok bool) {
	r, ok = c.failed.refAt(c.i)
	length = r.len()
	r.span, r.place = span{c.at, c.at + n}, c.place(c.at)
	return r, length, ok && r.block != nil && length <= 3
}

// columnMeant allows another spelling or another qualifier, but not both.
func columnMeant(c *comparison) (failed, proposed int) {
	meant, okMeant := c.refAt(c.at)
	r, length, ok := c.written(meant.len())
	if !ok || !okMeant || meant.len() > 3 {
		return 0, 0
	}
	if r.qualifier == meant.qualifier {
		name, doubt := c.columnFor(r)
		ok = name != "" && name == meant.name && doubt == ""
	} else {
		ok = r.name == meant.name && c.sameSource(r, meant)
	}
	if !ok {
		return 0, 0
	}
	return length, meant.len()
}

func (c *comparison) sameSource(r, meant ref) bool {
	owners := meant.owners()
	switch {
	case len(owners) != 1, meant.qualifier == "" && c.namesOutput(meant):
		return false
	case r.qualifier == "":
		return slices.Contains(r.owners(), owners[0]) &&
			(c.equated(r) != nil || c.groupedOwner(r) == owners[0].src || len(r.owners()) == 1 && r.clause == "from")
	case slices.Equal(r.owners(), owners):
		return true
	}
	src, doubt := c.sourceFor(r)
	return src == owners[0].src && doubt == ""
}

func aliasExpanded(c *comparison) (failed, proposed int) {
	r, _, ok := c.written(1)
	if !ok || !r.missing() || c.aliasDoubt(r) != "" {
		return 0, 0
	}
	expr, ok := c.aliasFor(r)
	// A lone number in ORDER BY is a position, and a lone name may be another alias.
	if !ok || expr.len() == 1 && (c.isLiteral(expr.from) || c.aliased(r.block, c.name(expr.from)) != nil) {
		return 0, 0
	}
	if c.Is(c.at, "(") && c.inside(c.at).len() == expr.len() && matches(c.statement, expr, c.statement, c.at+1) {
		return 1, expr.len() + 2
	}
	if c.operandAt(expr.from) == expr && matches(c.statement, expr, c.statement, c.at) {
		return 1, expr.len()
	}
	return 0, 0
}

// onePair is the result of an allowance that swaps one token for another.
func onePair(ok bool) (failed, proposed int) {
	if ok {
		return 1, 1
	}
	return 0, 0
}

// extra is the result of one that lets the proposal have n tokens more.
func extra(n int, ok bool) (failed, proposed int) {
	if ok {
		return 0, n
	}
	return 0, 0
}

func (c *comparison) isString(value string) bool { return c.key(c.at) == sqltext.QuoteLiteral(value) }

func stringMeant(c *comparison) (failed, proposed int) {
	r, _, ok := c.written(1)
	if !ok || !c.isString(r.name) || !r.missing() || c.aliased(r.block, r.name) != nil {
		return 0, 0
	}
	doubt, ok := c.asString(r)
	return onePair(ok && doubt == "")
}

func tableMeant(c *comparison) (failed, proposed int) {
	src := c.tableAt(c.at)
	if src == nil || src.table != c.at || !c.failed.isName(c.i) || !c.isName(c.at) {
		return 0, 0
	}
	name, doubt := c.tableFor(src, c.failed.name(c.i))
	return onePair(name != "" && name == c.name(c.at) && doubt == "")
}

func functionMeant(c *comparison) (failed, proposed int) {
	return onePair(c.failed.isCall(c.i) && c.isCall(c.at) && !c.Is(c.at-1, ".") && c.functionFor(c.failed.name(c.i)) == c.name(c.at))
}

func reservedQuoted(c *comparison) (failed, proposed int) {
	name, ok := c.failed.mayBeName(c.i)
	return onePair(ok && c.kind(c.at) == sqltext.QuotedName && c.name(c.at) == name)
}

// labelKept allows an alias that repeats the label which the item had without one.
func labelKept(c *comparison) (failed, proposed int) {
	b := c.failed.place(c.i - 1).block
	return extra(2, b != nil && c.Is(c.at, "as") && slices.ContainsFunc(b.items, func(it item) bool {
		return it.to == c.i && it.alias == 0 && c.failed.label(it) == c.name(c.at+1)
	}))
}

func subqueryNamed(c *comparison) (failed, proposed int) {
	n, b := 1, c.place(c.at).block
	if c.Is(c.at, "as") {
		n = 2
	}
	return extra(n, b != nil && c.Is(c.at-1, ")") && !c.failed.mentions(c.name(c.at+n-1)) &&
		slices.ContainsFunc(b.sources, func(src *source) bool { return src.alias == c.at+n-1 && src.to == c.at+n }))
}

// joinCompleted allows CROSS or ON true for a join whose condition stands elsewhere.
func joinCompleted(c *comparison) (failed, proposed int) {
	p := c.place(c.at)
	if p.clause != "from" || !c.Is(c.at, "cross", "on") || p.sources == nil || !c.linked(p.block) {
		return 0, 0
	}
	if c.Is(c.at, "cross") {
		return extra(1, c.failed.Is(c.i, "join"))
	}
	return extra(2, slices.ContainsFunc(p.sources, func(src *source) bool {
		return src.join == "inner" && src.on == one(c.at+1) && c.Is(c.at+1, "true")
	}))
}

// groupsKept allows one more column in GROUP BY that the earlier ones determine.
func groupsKept(c *comparison) (failed, proposed int) {
	p := c.place(c.at)
	if p.clause != "group" || !c.Is(c.at, ",") || c.failed.place(c.i).clause == "group" {
		return 0, 0
	}
	groupBy := p.clauses["group"]
	entry := span{c.at + 1, c.find(span{c.at + 1, groupBy.to}, ",")}
	col, ok := c.columnOf(entry)
	return extra(1+entry.len(), ok && c.enclosing(c.at) < groupBy.from && c.plainGroups(groupBy) &&
		c.determined(p.block, span{groupBy.from, c.at})[col])
}

func numberQuoted(c *comparison) (failed, proposed int) {
	if c.comparesAsNumbers() || !isPlainInteger(c.failed.key(c.i)) || !c.isString(c.failed.key(c.i)) {
		return 0, 0
	}
	left, operator, ok := c.comparedWith(one(c.at))
	return onePair(ok && c.Is(operator, "=", "<>", "!=", "in") && c.typeOf(left) == "text")
}

// argumentConverted allows the cast that castArgument would make.
func argumentConverted(c *comparison) (failed, proposed int) {
	if !c.Is(c.at, "::") || !c.Is(c.at+2, ",", ")") {
		return 0, 0
	}
	call := c.enclosing(c.at) - 1
	if !c.isCall(call) {
		return 0, 0
	}
	argument := span{c.firstArgument(call).from, c.at}
	return extra(2, c.operandAt(argument.from) == argument && c.argumentCast(call, argument) == c.key(c.at+1))
}
