package sqltext

import (
	"cmp"
	"encoding/json"
	"errors"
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

// NewTemplate returns nil unless the repair plainly holds for other literals:
// each of the shape's stands just where and as often as in failed, and nowhere
// else. A literal that is new may have been derived from them, unless the
// caller knows that it is constant.
func NewTemplate(failed string, repaired *Statement, newAreConstant bool) *Template {
	shape, template := ShapeOf(failed), &Template{statement: repaired}
	balance, fixed := make([]int, len(shape.slots)), map[string]bool{}
	ts := Lex(failed).Trim()
	for i, s := range ts.slots() {
		if n := slices.Index(shape.slots, s); n >= 0 {
			balance[n]++
		} else if fixed[ts[i].Text] = true; shape.holds(ts[i], false) {
			return nil
		}
	}
	ts = Lex(repaired.SQL)
	for i, s := range ts.slots() {
		t := ts[i]
		if n := slices.Index(shape.slots, s); n >= 0 {
			balance[n]--
			template.holes = append(template.holes, hole{t, n})
		} else if !fixed[t.Text] && (shape.holds(t, true) || !newAreConstant && (t.Kind == String || t.Kind == Number)) {
			return nil
		}
	}
	if slices.ContainsFunc(balance, func(n int) bool { return n != 0 }) {
		return nil
	}
	return template
}

// holds reports whether t has the value of one of the shape's literals, or
// even has it within, where it would reach another client.
func (shape Shape) holds(t Token, within bool) bool {
	text := strings.ToLower(strings.Trim(t.Text, "'%"))
	return slices.ContainsFunc(shape.slots, func(s slot) bool {
		value := strings.ToLower(strings.Trim(s.literal, "'%"))
		return text == value || within && len(value) > 2 && strings.Contains(text, value)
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

// storedTemplate is the text between the holes, and the slot that fills each.
type storedTemplate struct {
	Parts []string
	Slots []int
}

// MarshalJSON leaves out the literals that t was made from.
func (t *Template) MarshalJSON() ([]byte, error) {
	var stored storedTemplate
	at := 0
	for _, h := range t.holes {
		stored.Parts, stored.Slots, at = append(stored.Parts, t.statement.SQL[at:h.Start]), append(stored.Slots, h.slot), h.End()
	}
	stored.Parts = append(stored.Parts, t.statement.SQL[at:])
	return json.Marshal(stored)
}

// UnmarshalJSON gives a Template of which Fill sets only the SQL, so that must be parsed anew.
func (t *Template) UnmarshalJSON(data []byte) error {
	var stored storedTemplate
	if err := json.Unmarshal(data, &stored); err != nil || len(stored.Parts) != len(stored.Slots)+1 {
		return cmp.Or(err, errors.New("a template needs one part more than slots"))
	}
	*t = Template{statement: &Statement{SQL: stored.Parts[0]}}
	for i, slot := range stored.Slots {
		t.holes = append(t.holes, hole{Token{Number, len(t.statement.SQL), "0"}, slot})
		t.statement.SQL += "0" + stored.Parts[i+1]
	}
	return nil
}

// Family returns a text that statements share if they differ only in literals, the length of lists of them, letter case, space and comments.
func Family(sql string) string {
	var keys []string
	for _, t := range Lex(sql).Trim() {
		n := len(keys)
		switch literal := t.Kind == String || t.Kind == Number; {
		case !literal:
			keys = append(keys, t.Key())
		case n >= 2 && keys[n-1] == "," && keys[n-2] == "?":
			keys = keys[:n-1]
		default:
			keys = append(keys, "?")
		}
	}
	return strings.Join(keys, " ")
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
