package sqltext

// Respell replaces each string that is compared with a bare column, as in
// city = 'oslo' or city IN ('oslo'), by what spelling returns for the two.
func Respell(sql string, spelling func(column, text string) (string, bool)) string {
	ts, i, changed := Lex(sql), -1, false
	respelt := ts.Join(sql, func(t Token) string {
		if i++; t.Kind != String || ts.Is(i+1, "||") {
			return t.Text
		}
		if text, ok := spelling(ts.columnComparedWith(i), t.Value()); ok && text != t.Value() {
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

func (ts Tokens) columnComparedWith(i int) string {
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
	if i >= 0 && ts[i].Kind == QuotedName {
		return ts[i].Value()
	} else if i >= 0 && ts[i].Kind == Word {
		return ts[i].Key()
	}
	return ""
}
