package repair

import (
	"maps"
	"slices"
	"strings"

	"pgjury/internal/sqltext"
)

// rewrite puts text in place of sp. If that would change the label of a select
// item, it adds the old one as an alias, since outer queries and clients use it.
func (s *statement) rewrite(sp span, text string) []edit {
	edits := []edit{s.replace(sp, text)}
	if b := s.place(sp.from).block; b != nil {
		for _, it := range b.items {
			if at := s.labelAt(it.expr); it.alias == 0 && sp.has(at) {
				edits = append(edits, s.after(it.to-1, " AS "+sqltext.QuoteIdent(s.name(at))))
			}
		}
	}
	return edits
}

// tableAt returns the table whose name, with any schema, takes in token i.
func (s *statement) tableAt(i int) *source {
	if b := s.place(i).block; b != nil {
		for _, src := range b.sources {
			if src.table > 0 && src.from <= i && i <= src.table {
				return src
			}
		}
	}
	return nil
}

func addSchema(f *fault) []step {
	src := f.tableAt(f.at)
	if src == nil || src.table != f.at || len(f.schema.Named(f.name(f.at))) != 1 {
		return nil
	}
	schema := sqltext.QuoteIdent(f.schema.Named(f.name(f.at))[0].Schema)
	return doubtful("The table lies outside search_path, so it may be someone else's.", f.replace(one(f.at), schema+"."+f.text(one(f.at))))
}

// tableFor returns the table that written may stand for in the place of src, or "".
func (f *fault) tableFor(src *source, written string) (name, doubt string) {
	if len(f.schema.Named(written)) > 0 {
		return "", ""
	}
	name, d := nearest(written, f.tablesAt(src.table), f.reach)
	// Two spellings side by side are meant as two tables.
	twice := slices.ContainsFunc(f.place(src.table).sources, func(other *source) bool {
		return other != src && other.table > 0 && f.name(other.table) == name
	})
	switch {
	case name == "", slices.Contains(f.schema.Unlisted(), name), d != sameWords && twice:
		return "", ""
	case d != sameWords && f.seemsDeliberate(written, name),
		differInNumber(written, name) && f.original.whole().any(f.original.isParameter):
		return name, "The name may be that of a table which does not exist yet."
	}
	return name, ""
}

// tablesAt lists the tables that token i could have named.
func (s *statement) tablesAt(i int) []string {
	names, qualified := slices.Clone(s.schema.Unlisted()), s.Is(i-1, ".")
	for _, r := range s.schema.Relations() {
		if r.Visible && (!qualified || r.Schema == s.name(i-2)) {
			names = append(names, r.Name)
		}
	}
	for cte := s.place(i).with; cte != nil && !qualified; cte = cte.earlier {
		names = append(names, cte.name)
	}
	return names
}

// seemsDeliberate reports whether written is likely a name of its own, though
// near name. A program that quotes names has them from its migrations.
func (f *fault) seemsDeliberate(written, name string) bool {
	return f.original.quotesNames() && !isStumble(written, name)
}

func respellTable(f *fault) []step {
	if src := f.tableAt(f.at); src != nil {
		if name, doubt := f.tableFor(src, f.name(src.table)); name != "" {
			return doubtful(doubt, f.replace(one(src.table), sqltext.QuoteIdent(name)))
		}
	}
	return nil
}

// namesFor lists the columns and aliases that r could have named.
func (s *statement) namesFor(r ref) (names []string) {
	for _, src := range r.visible() {
		for _, c := range src.columns {
			names = append(names, c.Name)
		}
	}
	if r.qualifier == "" && (r.clause == "group" || r.clause == "having" || r.clause == "order") {
		for _, it := range r.items {
			if it.alias > 0 && s.name(it.alias) != r.name {
				names = append(names, s.name(it.alias))
			}
		}
	}
	return names
}

// columnFor returns the name that r may stand for, or "".
func (f *fault) columnFor(r ref) (name, doubt string) {
	name, d := nearest(r.name, f.namesFor(r), f.reach)
	// The name of a column elsewhere is no slip: its table is missing.
	if name == "" || !r.missing() || d != sameWords && f.schema.HasColumn(r.name) {
		return "", ""
	}
	meant := r
	meant.name = name
	owners := meant.owners()
	switch {
	case slices.ContainsFunc(owners, column.hidden):
		return "", ""
	case d != sameWords && (differInNumber(r.name, name) || f.seemsDeliberate(r.name, name)):
		return name, "The name may be that of a column which does not exist yet."
	case len(owners) == 1 && r.qualifier == "" && !slices.Contains(r.sources, owners[0].src):
		return name, "The nearest column belongs to an outer query."
	case len(owners) == 1 && f.repeats(r, owners[0]):
		return name, "The statement also uses that column under its right name."
	case f.mayBeValue(r) && (len(owners) != 1 || family(owners[0].typ()) == "text"):
		return name, "The name may have been meant as a string."
	}
	return name, ""
}

// mayBeValue reports whether r stands where a string with the wrong quotes, or none, would.
func (f *fault) mayBeValue(r ref) bool {
	left, _, compared := f.comparedWith(r.span)
	value := compared && !f.isLiteral(left.from) && r.clause != "from" || f.Is(r.from-1, "then", "else")
	return value && r.qualifier == "" && (!r.quoted || !f.original.quotesNames())
}

// repeats reports whether reading r as c would select c twice or compare it with itself.
func (s *statement) repeats(r ref, c column) bool {
	var others []span
	if left, _, ok := s.comparedWith(r.span); ok {
		others = append(others, left)
	}
	if comparisons[s.key(r.to)] {
		others = append(others, s.operandAt(r.to+1))
	}
	if slices.ContainsFunc(r.items, func(it item) bool { return it.expr == r.span }) {
		for _, it := range r.items {
			others = append(others, it.expr)
		}
	}
	return slices.ContainsFunc(others, func(sp span) bool {
		other, ok := s.columnOf(sp)
		return ok && other == c && sp != r.span
	})
}

func respellColumn(f *fault) []step {
	if r, ok := f.refAt(f.at); ok {
		if name, doubt := f.columnFor(r); name != "" {
			return doubtful(doubt, f.rewrite(one(r.to-1), sqltext.QuoteIdent(name))...)
		}
	}
	return nil
}

var builtInFunctions = slices.Concat(slices.Collect(maps.Keys(aggregates)), slices.Collect(maps.Keys(commonFunctions)))

// functionFor returns the function that written may stand for, or "".
func (s *statement) functionFor(written string) string {
	name, _ := nearest(written, append(s.schema.PureFunctions(), builtInFunctions...), plainSlip)
	// The many json functions lie one letter from their jsonb twins.
	if s.schema.HasFunction(written) || strings.HasPrefix(written, "json") || differInNumber(written, name) {
		return ""
	}
	return name
}

func respellFunction(f *fault) []step {
	if !f.isCall(f.at) {
		return nil
	}
	switch name := f.functionFor(f.name(f.at)); {
	case name == "":
		return nil
	case commonFunctions[name]: // some are keywords, and no function when in quotes
		return sure(f.rewrite(one(f.at), name)...)
	default:
		return sure(f.rewrite(one(f.at), sqltext.QuoteIdent(name))...)
	}
}

// maxExpanded bounds a statement in bytes, since aliases built on aliases grow exponentially.
const maxExpanded = 12 << 10

// aliasFor returns the expression of the select item that r names.
func (s *statement) aliasFor(r ref) (span, bool) {
	items := s.aliased(r.block, r.name)
	if r.qualifier != "" || len(items) != 1 || r.clause == "from" || r.combined && r.clause == "order" {
		return span{}, false
	}
	expr := items[0].expr
	// A lone parameter would take its type from its new place.
	untyped := s.bare(expr).len() == 1 && s.isParameter(s.bare(expr).from)
	return expr, items[0].to <= r.from && !untyped && !expr.any(s.isUnrepeatable)
}

// aliasDoubt says why r may not mean the alias that it spells, or is "".
func (f *fault) aliasDoubt(r ref) string {
	if r.quoted && f.mayBeValue(r) {
		return "The text in double quotes may be a string rather than an alias."
	}
	return ""
}

// isUnrepeatable reports whether token i calls what may give another value, or
// more rows, when it is written twice.
func (s *statement) isUnrepeatable(i int) bool {
	name := s.name(i)
	return s.isCall(i) && !commonFunctions[name] && !isAggregate(name) && !typeSyntax[name] && !s.schema.PureFunction(name)
}

func expandAlias(f *fault) []step {
	r, ok := f.refAt(f.at)
	if !ok {
		return nil
	}
	expr, ok := f.aliasFor(r)
	text := f.text(expr)
	if !ok || len(f.sql)+len(text) > maxExpanded {
		return nil
	}
	if f.operandAt(expr.from) != expr {
		text = "(" + text + ")"
	}
	return doubtful(f.aliasDoubt(r), f.rewrite(r.span, text)...)
}
