package sqltext

import "slices"

// Respell replaces each string that is compared with a bare column, as in
// city = 'oslo' or city IN ('oslo'), by what spelling returns for the two. It
// leaves alone the values that SET assigns, and names that an alias has too.
func Respell(sql string, spelling func(column, text string) (string, bool)) string {
	ts, i, changed, assigning := Lex(sql), -1, false, false
	var aliases []string
	for i, t := range ts {
		if ts.Is(i-1, "as", ")") {
			aliases = append(aliases, t.Name())
		}
	}
	respelt := ts.Join(sql, func(t Token) string {
		i++
		if assigning = ts.Is(i, "set") || assigning && !ts.Is(i, "where"); t.Kind != String || assigning || ts.Is(i+1, "||") {
			return t.Text
		}
		column := ts.ComparedWith(i)
		if text, ok := spelling(column, t.Value()); ok && text != t.Value() && !slices.Contains(aliases, column) {
			changed = true
			return QuoteLiteral(text)
		}
		return t.Text
	})
	if !changed {
		return sql
	}
	return respelt
}

// Name is what the token names, or "" if it is no word or quoted name.
func (t Token) Name() string {
	switch t.Kind {
	case QuotedName:
		return t.Value()
	case Word:
		return t.Key()
	}
	return ""
}

// ComparedWith returns the column that token i is tested for equality with, or "".
func (ts Tokens) ComparedWith(i int) string {
	for i >= 2 && ts.Is(i-1, ",") && ts[i-2].Kind == String {
		i -= 2
	}
	switch {
	case ts.Is(i-1, "(") && ts.Is(i-2, "in"):
		i -= 3
	case ts.Is(i-1, "=", "<>", "!=", "like"):
		i -= 2
	default:
		return ""
	}
	if ts.Is(i, "not") {
		i--
	}
	if i < 0 {
		return ""
	}
	return ts[i].Name()
}
