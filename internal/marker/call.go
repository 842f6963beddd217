package marker

// call reads the rest of SELECT * FROM nl.ask(QUESTION), or of SELECT nl.ask(QUESTION).
// The question is $1 or a string, perhaps with a cast.
func (l *lexer) call() (s Statement, ok bool) {
	if l.symbol("*") && !l.token("from") || !l.token("nl") || !l.symbol(".") || !l.token("ask") || !l.symbol("(") {
		return s, false
	}
	start := *l
	if !l.cut("$1") {
		escapes := l.cut("E") || l.cut("e")
		if len(*l) == 0 || (*l)[0] != '\'' {
			return s, false
		}
		l.quoted(escapes)
	}
	s = Statement{Kind: Call, Text: string(start[:len(start)-len(*l)])}
	if l.comments(); l.symbol("::") && !l.token("text") && !l.token("varchar") {
		return s, false
	}
	return s, l.symbol(")") && l.atEnd()
}

// symbol is like token, for punctuation.
func (l *lexer) symbol(text string) bool {
	if !l.cut(text) {
		return false
	}
	l.comments()
	return true
}
