package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// A Shape is a statement less the literals that are mere data: those that stand
// alone in a comparison, an IN list, LIMIT or OFFSET. Any other literal, such as
// a date format, may decide how the statement is repaired, so it stays.
type Shape struct {
	Key   string // equal for statements that differ only in such literals, space and comments
	slots []slot
}

// A slot is a literal and the token before it.
type slot struct{ after, literal string }

// ShapeOf returns the shape of sql, which need not parse.
func ShapeOf(sql string) Shape {
	var shape Shape
	var key strings.Builder
	ts, numbers := Lex(sql).Trim(), map[slot]int{}
	for i, s := range ts.slots() {
		if s == (slot{}) {
			key.WriteString(ts[i].Text + " ")
			continue
		}
		if numbers[s] == 0 {
			shape.slots = append(shape.slots, s)
			numbers[s] = len(shape.slots)
		}
		// No SQL text holds a NUL. The mark tells strings, integers and decimals apart.
		key.WriteString("\x00" + strconv.Itoa(numbers[s]) + literalMark(ts[i]) + " ")
	}
	shape.Key = key.String()
	return shape
}

// slots has an entry for each token, which is zero unless the token is data.
func (ts Tokens) slots() []slot {
	slots, inList := make([]slot, len(ts)), false
	for i, t := range ts {
		inList = ts.Is(i-1, "(") && ts.Is(i-2, "in") || inList && (ts.Is(i, ",") || literalMark(t) != "")
		if literalMark(t) == "" || i+1 < len(ts) && ts[i+1].Kind != Word && !ts.Is(i+1, ")", ",", "::") {
			continue
		}
		if inList || ts.Is(i-1, "=", "<>", "!=", "<", ">", "<=", ">=", "like", "ilike", "between") ||
			ts.Is(i-1, "and") && ts.Is(i-3, "between") || ts.Is(i-1, "limit", "offset") && !ts.Is(i+1, ",") {
			slots[i] = slot{ts[i-1].Key(), t.Text}
		}
	}
	return slots
}

// literalMark is empty for all but the literals that every dialect reads alike.
func literalMark(t Token) string {
	switch {
	case t.Kind == String && t.Text[0] == '\'' && !strings.ContainsAny(t.Text, "\\[\n\r"): // [ is special in T-SQL's LIKE
		return "'"
	case t.Kind != Number || strings.Trim(t.Text, "0123456789.") != "":
		return ""
	case strings.Contains(t.Text, "."):
		return "."
	}
	return "#"
}

// A Template is a repaired statement that can take the literals of another failing one.
type Template struct {
	statement *Statement
	holes     []hole
}

type hole struct {
	Token
	slot int
}

// NewTemplate returns nil unless repaired has each literal of the shape of
// failed just where and as often as failed does, and nowhere else.
func NewTemplate(failed string, repaired *Statement) *Template {
	shape, template := ShapeOf(failed), &Template{statement: repaired}
	balance := make([]int, len(shape.slots))
	for _, s := range Lex(failed).Trim().slots() {
		if n := slices.Index(shape.slots, s); n >= 0 {
			balance[n]++
		}
	}
	ts := Lex(repaired.SQL)
	for i, s := range ts.slots() {
		if n := slices.Index(shape.slots, s); n >= 0 {
			balance[n]--
			template.holes = append(template.holes, hole{ts[i], n})
		} else if !strings.Contains(shape.Key, ts[i].Text) && shape.isQuotedIn(ts[i]) {
			return nil // one client's value would reach another
		}
	}
	if slices.ContainsFunc(balance, func(n int) bool { return n != 0 }) {
		return nil
	}
	return template
}

func (shape Shape) isQuotedIn(t Token) bool {
	return slices.ContainsFunc(shape.slots, func(s slot) bool {
		value := strings.ToLower(strings.Trim(s.literal, "'%"))
		return len(value) > 2 && strings.Contains(strings.ToLower(t.Text), value)
	})
}

// Fill returns the repair for a statement with the same Key as the one that t was made from.
func (t *Template) Fill(shape Shape) *Statement {
	var b strings.Builder
	filled, at := *t.statement, 0
	for _, h := range t.holes {
		b.WriteString(filled.SQL[at:h.Start] + apart(filled.SQL, h.Token, shape.slots[h.slot].literal))
		at = h.End()
	}
	filled.SQL = b.String() + filled.SQL[at:]
	return &filled
}

// Parameters returns the distinct $n of sql, sorted.
func Parameters(sql string) []string {
	var found []string
	for _, t := range Lex(sql) {
		if t.Kind == Symbol && len(t.Text) > 1 && t.Text[0] == '$' {
			found = append(found, t.Text)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Canonical returns sql without comments, and with the spacing and letter case that do not matter evened out.
func Canonical(sql string) string {
	var keys []string
	for _, t := range Lex(sql).Trim() {
		keys = append(keys, t.Key())
	}
	return strings.Join(keys, " ")
}
