package sqltext

import "regexp"

// cutOff matches a comment that hides the quote which an application put after its input.
var cutOff = regexp.MustCompile(`^[ \t;]*--[- \t]*\w*%?['"]($|[^\pL\d])`)

// LooksInjected reports whether sql has the marks of an SQL injection. Its error
// may then be all that stopped the attack, whatever the fault is.
func LooksInjected(sql string) bool {
	ts := Lex(sql)
	for i, t := range ts {
		roomForComment := i+1 == len(ts) || ts[i+1].Start > t.End()+2
		if roomForComment && cutOff.MatchString(sql[t.End():]) || ts.Is(i, "or") && ts.isConstantTest(i+1) {
			return true
		}
	}
	return false
}

// isConstantTest reports whether a condition such as 1=1 begins at token i.
func (ts Tokens) isConstantTest(i int) bool {
	for ts.Is(i, "(", "not") {
		i++
	}
	constant := func(i int) bool { return i < len(ts) && (ts[i].Kind == Number || ts[i].Kind == String) }
	if ts.Is(i+1, "=", "==", "<>", "!=", "<", ">", "<=", ">=", "like") {
		return constant(i) && constant(i+2)
	}
	return ts.Is(i, "true")
}
