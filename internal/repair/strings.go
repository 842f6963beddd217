package repair

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"pgjury/internal/catalog"
	"pgjury/internal/sqltext"
)

var (
	identifier = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
	// columnStyle is how programs name columns: deletedAt, deleted_at, DeletedAt, OwnerID.
	columnStyle = regexp.MustCompile(`^_|^\p{Ll}+\p{Lu}|\p{Ll}(At|On|By|Id|ID|Name|Date|Time|Code|Key)$|(?i:_(at|on|by|id|name|date|time|code|key)$)`)
)

// hasQuotedNames reports whether the statement puts a table or a column in
// double quotes. Its writer then knows that they do not make a string.
func (s *statement) hasQuotedNames() bool {
	return s.whole().any(func(i int) bool {
		if s.kind(i) != sqltext.QuotedName || s.Is(i-1, "as") {
			return false
		}
		if s.Is(i-1, ".", "from", "join", "select", "by") || s.Is(i+1, ".", "is", "in") || comparisons[s.key(i+1)] {
			return true
		}
		_, _, compared := s.comparedWith(one(i))
		return !compared && (s.schema.Has(s.name(i)) || s.schema.Has(strings.ToLower(s.name(i))))
	})
}

// asString reports whether r may be a string in double quotes, as in SQLite and MySQL.
func (f *fault) asString(r ref) (doubt string, ok bool) {
	// The quotes may also come from a translation of backticks.
	written := func(i int) bool { return f.original.kind(i) == sqltext.QuotedName && f.original.name(i) == r.name }
	if !r.quoted || r.qualifier != "" || len(r.owners()) > 0 || !f.original.whole().any(written) {
		return "", false
	}
	left, operator, compared := f.comparedWith(r.span)
	near := slices.ContainsFunc(f.namesFor(r), func(name string) bool { return measure(r.name, name) != unrelated })
	switch {
	case compared && f.isLiteral(left.from), !compared && !f.takesString(r), near && f.original.quotesNames():
		return "", false
	case !compared && !isPunctuation(r.name), near, f.original.quotesNames(), f.looksLikeColumn(r):
		return "The text in double quotes may be a missing column rather than a string.", true
	case strings.Contains(r.name, `\`):
		return "Dialects disagree on a backslash in a string.", true
	case compared && f.Is(operator, "like"):
		return "LIKE ignores case in SQLite and MySQL, but not in PostgreSQL.", true
	}
	return "", true
}

// takesString reports whether r, though not compared, stands where strings often do.
func (s *statement) takesString(r ref) bool {
	argument := s.enclosing(r.from) > r.extent.from && (s.Is(r.from-1, ",") || s.Is(r.to, ","))
	return s.Is(r.from-1, "then", "else", "||") || s.Is(r.to, "||") || argument && isPunctuation(r.name)
}

func isPunctuation(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

func (f *fault) looksLikeColumn(r ref) bool {
	if f.schema.HasColumn(r.name) {
		return true
	}
	// Where columns need quotes, a missing one would have them too.
	needsQuotes := slices.ContainsFunc(r.visible(), func(src *source) bool {
		return src.table > 0 && slices.ContainsFunc(src.columns, func(c catalog.Column) bool { return c.Name != strings.ToLower(c.Name) })
	})
	return identifier.MatchString(r.name) && (needsQuotes || columnStyle.MatchString(r.name) || r.clause == "from" && !f.joinsWithout(r))
}

// joinsWithout reports whether the ON that holds r joins by some other equality.
func (f *fault) joinsWithout(r ref) bool {
	return slices.ContainsFunc(r.sources, func(src *source) bool { return src.on.has(r.from) && f.equalities(src.on) != nil })
}

// quoteString mends the rest of an IN list too.
func quoteString(f *fault) []step {
	list := []span{one(f.at)}
	if _, operator, ok := f.comparedWith(one(f.at)); ok && f.Is(operator, "in") {
		list = f.split(span{f.at, f.mates[operator+1]}, ",")
	}
	var st step
	for _, sp := range list {
		r, ok := f.refAt(sp.from)
		doubt := ""
		if ok {
			doubt, ok = f.asString(r)
		}
		if !ok {
			break
		}
		st.edits, st.doubt = append(st.edits, f.replace(r.span, sqltext.QuoteLiteral(r.name))), cmp.Or(st.doubt, doubt)
	}
	return doubtful(st.doubt, st.edits...)
}

// emptyString mends "", which the server refuses before it looks for a column.
func emptyString(f *fault) []step {
	if !f.Is(f.at, `""`) {
		return nil
	}
	return quoteString(f)
}
