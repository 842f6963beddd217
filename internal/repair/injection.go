package repair

import (
	"regexp"

	"pgjury/internal/sqltext"
)

// cutOff matches a comment that hides the quote which an application put after its input.
var cutOff = regexp.MustCompile(`^[ \t;]*--[- \t]*\w*%?['"]($|[^\pL\d])`)

// looksInjected reports whether the statement has the marks of an SQL injection.
// Its error may then be all that stopped the attack, whatever the fault is.
func (s *statement) looksInjected() bool {
	return s.whole().any(func(i int) bool {
		gap := s.sql[s.token(i).End():s.token(i+1).Start]
		return len(gap) > 2 && cutOff.MatchString(gap) || s.Is(i, "or") && s.isConstantTest(i+1)
	})
}

// isConstantTest reports whether a condition such as 1=1 begins at token i.
func (s *statement) isConstantTest(i int) bool {
	for s.Is(i, "(", "not") {
		i++
	}
	constant := func(i int) bool { return s.kind(i) == sqltext.Number || s.kind(i) == sqltext.String }
	if comparisons[s.key(i+1)] {
		return constant(i) && constant(i+2)
	}
	return s.Is(i, "true")
}
