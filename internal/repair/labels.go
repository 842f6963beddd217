package repair

import (
	"slices"
	"strings"

	"pgjury/internal/sqltext"
)

// KeepLabels returns proposed with an alias wherever a top-level output column
// would otherwise lose the label that it has in failed, which need not parse.
// If the select lists do not line up, it returns proposed as it is.
func KeepLabels(failed, proposed string) string {
	p := read(nil, proposed)
	f := read(nil, requote(failed)).tidy(p)
	if f.top == nil || p.top == nil || len(f.top.items) != len(p.top.items) {
		return proposed
	}
	var edits []edit
	for n, it := range p.top.items {
		label := f.label(f.top.items[n])
		switch {
		case label == "" || label == p.label(it) || p.isStar(it):
		case it.alias == 0:
			edits = append(edits, p.after(it.to-1, " AS "+sqltext.QuoteIdent(label)))
		default:
			edits = append(edits, p.renameAlias(it, sqltext.QuoteIdent(label))...)
		}
	}
	return p.apply(edits)
}

// renameAlias also renames the entries of ORDER BY that use the alias.
func (s *statement) renameAlias(it item, alias string) []edit {
	edits := []edit{s.replace(span{it.expr.to, it.to}, "AS "+alias)}
	for _, sp := range s.split(s.top.clauses["order"], ",") {
		if s.name(sp.from) == s.name(it.alias) && (sp.len() == 1 || s.Is(sp.from+1, "asc", "desc", "nulls")) {
			edits = append(edits, s.replace(one(sp.from), alias))
		}
	}
	return edits
}

// label is the name of an output column, or "" if it has none to speak of.
func (s *statement) label(it item) string {
	switch {
	case it.alias == 0:
		return s.name(s.labelAt(it.expr))
	case s.kind(it.alias) == sqltext.String:
		return s.token(it.alias).Value()
	}
	return s.name(it.alias)
}

// labelAt returns the token after which the server names an expression, or -1.
func (s *statement) labelAt(sp span) int {
	sp = s.bare(sp)
	end := s.next(sp.from)
	for s.Is(end, ".") {
		end += 2
	}
	name := end - 1
	switch {
	case sp.len() <= 0:
		return -1
	case s.Is(sp.from, "case") && s.Is(sp.to-1, "end") && s.Is(s.operandBefore(sp.to-1).from-1, "else"):
		return s.labelAt(s.operandBefore(sp.to - 1))
	case s.Is(sp.from, "("):
		name = s.bracketLabel(sp.from)
	case s.Is(name, "cast") && s.Is(end, "("):
		name, end = s.labelAt(span{end + 1, s.find(s.inside(end), "as")}), s.next(end)
	case s.isCall(name):
		end = s.next(end)
	case !s.isName(name) && !strings.HasPrefix(s.key(name), "current_"):
		return -1
	}
	if s.skipDecorations(end) < sp.to {
		return -1
	}
	return name
}

func (s *statement) bracketLabel(i int) int {
	b := s.queries[i]
	switch {
	case b == nil:
		return s.labelAt(s.inside(i))
	case len(b.items) == 0:
		return -1
	case b.items[0].alias > 0:
		return b.items[0].alias
	}
	return s.labelAt(b.items[0].expr)
}

// skipDecorations passes what may follow a column or a call without renaming it.
func (s *statement) skipDecorations(i int) int {
	for {
		switch {
		case s.Is(i, "within"), s.Is(i, "[") && (s.isLiteral(i+1) || s.Is(i+1, "]")):
			i = s.next(i)
		case s.Is(i, "filter", "over", "group", "collate"):
			i = s.next(i + 1)
		case s.Is(i, "::"):
			for i += 2; s.Is(i, "(", "precision", "varying", "with", "without", "time", "zone"); {
				i = s.next(i)
			}
		default:
			return i
		}
	}
}

// requote puts double quotes for the backticks and square brackets around names.
func requote(sql string) string {
	if !strings.ContainsAny(sql, "`[") {
		return sql
	}
	s, text := read(nil, sql), []byte(sql)
	for i, t := range s.Tokens {
		if t.Kind == sqltext.Symbol && strings.Contains(t.Text, "`") {
			copy(text[t.Start:], strings.ReplaceAll(t.Text, "`", `"`))
		}
		if s.Is(i, "[") && s.Is(s.mates[i], "]") && !s.Is(i-1, "array", "[") && s.kind(i+1) == sqltext.Word && (!s.endsOperand(i-1) || s.Is(i-2, "top")) {
			text[t.Start], text[s.Tokens[s.mates[i]].Start] = '"', '"'
		}
	}
	return string(text)
}

// tidy mends the keywords and punctuation of s, so that its clauses can be
// told apart. It takes a word for a slip only if model has the keyword instead.
func (s *statement) tidy(model *statement) *statement {
	surplus, used := map[string]int{}, map[string]bool{}
	for i := range model.Tokens {
		surplus[model.key(i)]++
		used[model.name(i)] = true
	}
	for i := range s.Tokens {
		surplus[s.key(i)]--
	}
	var edits []edit
	for i := range s.Tokens {
		if used[s.name(i)] {
			continue
		}
		if near := slices.DeleteFunc(s.keywordsAt(i), func(k string) bool { return surplus[k] <= 0 }); len(near) == 1 {
			edits = append(edits, s.replace(one(i), near[0]))
		}
	}
	s = s.edited(edits)
	return s.edited(s.markEdits(s.whole()))
}

func (s *statement) edited(edits []edit) *statement {
	if len(edits) == 0 {
		return s
	}
	return read(s.schema, s.apply(edits))
}
