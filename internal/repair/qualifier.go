package repair

import (
	"cmp"
	"slices"

	"pgjury/internal/sqltext"
)

func requalify(f *fault) []step {
	r, ok := f.refAt(f.at)
	if !ok || r.len() > 3 {
		return nil
	}
	src, doubt := f.sourceFor(r)
	if src == nil || src.name == "" {
		return nil
	}
	return doubtful(doubt, f.replace(r.span, sqltext.QuoteIdent(src.name)+"."+f.text(one(r.to-1))))
}

// sourceFor returns the table that r must mean, though it does not say so, or nil.
func (f *fault) sourceFor(r ref) (src *source, doubt string) {
	if r.qualifier == "" {
		return cmp.Or(f.equated(r), f.groupedOwner(r)), ""
	}
	if len(r.visible()) > 0 {
		return f.otherOwner(r), "The column belongs to another table than the one named."
	}
	if src := f.renamed(r); src != nil {
		return src, ""
	}
	if src := onlyOwner(r); src != nil && len(f.schema.Named(r.qualifier)) == 0 {
		return src, "The qualifier may stand for a table that is missing from FROM."
	}
	return nil, ""
}

// equated returns the first table that has r, if r has the same value in all that do.
func (s *statement) equated(r ref) *source {
	owners := r.owners()
	if len(owners) == 0 || r.clause == "from" || s.namesOutput(r) {
		return nil
	}
	pairs := slices.DeleteFunc(s.innerEqualities(r.block), func(p [2]column) bool { return p[1].src == nil })
	equal := map[column]bool{owners[0]: true}
	spread(equal, pairs)
	if slices.ContainsFunc(owners, func(c column) bool { return !equal[c] }) || s.repeats(r, owners[len(owners)-1]) || s.repeats(r, owners[0]) {
		return nil
	}
	return owners[0].src
}

// groupedOwner returns the one table with r that GROUP BY draws on. Outside an
// aggregate, the server would refuse r from any other.
func (s *statement) groupedOwner(r ref) *source {
	if !slices.ContainsFunc(r.items, func(it item) bool { return it.expr == r.span }) {
		return nil
	}
	var grouped []column
	for _, sp := range s.split(r.clauses["group"], ",") {
		c, ok := s.columnOf(sp)
		if !ok {
			return nil
		}
		if slices.Contains(r.owners(), column{c.src, r.name}) {
			grouped = append(grouped, c)
		}
	}
	if !slices.ContainsFunc(grouped, func(c column) bool { return c.name == r.name }) ||
		slices.ContainsFunc(grouped, func(c column) bool { return c.src != grouped[0].src }) || s.repeats(r, column{grouped[0].src, r.name}) {
		return nil
	}
	return grouped[0].src
}

// namesOutput reports whether r, without a qualifier, could mean a select item.
func (s *statement) namesOutput(r ref) bool {
	return r.clause == "order" && (r.combined || slices.ContainsFunc(r.items, func(it item) bool {
		c, ok := s.columnOf(it.expr)
		return s.label(it) == r.name && (!ok || !slices.Contains(r.owners(), c))
	}))
}

// renamed returns the table that the qualifier of r names by its real name in
// spite of an alias, or with a slip.
func (f *fault) renamed(r ref) *source {
	written := r.qualifier
	r.qualifier = ""
	var names []string
	byName := map[string][]*source{}
	for _, src := range r.visible() {
		byName[src.name], names = append(byName[src.name], src), append(names, src.name)
		if table := f.name(src.table); src.table > 0 && table != src.name {
			byName[table], names = append(byName[table], src), append(names, table)
		}
	}
	if byName[written] == nil && len(f.schema.Named(written)) == 0 {
		written, _ = nearest(written, names, f.reach)
	}
	if written == "" || len(byName[written]) != 1 {
		return nil
	}
	src := byName[written][0]
	// In a LFET JOIN b or a ANTI JOIN b, the alias was meant as a kind of join.
	falseAlias := f.Is(src.alias+1, "join") && (f.keywordsAt(src.alias) != nil || foreignWords[src.name])
	// An alias may also be hidden by a nearer one.
	if r.qualifier = src.name; falseAlias || r.visible()[0] != src || f.repeats(r, column{src, r.name}) {
		return nil
	}
	return src
}

func onlyOwner(r ref) *source {
	r.qualifier = ""
	if owners := r.owners(); len(owners) == 1 && slices.Contains(r.sources, owners[0].src) {
		return owners[0].src
	}
	return nil
}

// otherOwner returns the one table that has the column which the named one
// lacks. That is never sure: a migration may be about to give it one too.
func (s *statement) otherOwner(r ref) *source {
	src := onlyOwner(r)
	if src == nil || !r.missing() || r.clause == "from" || s.repeats(r, column{src, r.name}) {
		return nil
	}
	return src
}
