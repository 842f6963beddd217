package dialect

import (
	"strings"

	"pgjury/internal/sqltext"
)

// nativeWords are keywords of Postgres, with the other dialects that have them.
var nativeWords = map[string]dialects{
	"limit": others &^ tsql, "using": others &^ tsql, "current_date": others &^ tsql,
	"full": others &^ mysql, "fetch": tsql, "lateral": mysql, "localtimestamp": mysql,
	"ilike": 0, "similar": 0, "::": 0, "~": 0, "~*": 0, "!~": 0, "!~*": 0, "@>": 0, "<@": 0, "#>": 0, "#>>": 0,
	"#-": 0, "?": 0, "?|": 0, "?&": 0, "@?": 0, "<->": 0, "->": mysql | sqlite, "->>": mysql | sqlite, "array": bigquery,
}

func (r *reader) noteNative(i int) {
	if in, ok := nativeWords[r.key(i)]; ok {
		r.native(in)
	}
}

// A scope is the state of reading what one pair of brackets holds.
type scope struct {
	end       int
	clause    string // the keyword that began the current one
	wantTable bool
	start     int               // of the current SELECT
	limit     string            // what its TOP becomes
	combined  bool              // by UNION or the like
	labels    map[string]string // its aliases in foreign quotes
	items     []expr            // of its select list
}

// clauses reads a query, a list or any other run of keywords and expressions.
// It returns the value if there is just one, as in a scalar subquery.
func (r *reader) clauses(from, to int) expr {
	return r.readScope(from, &scope{end: to})
}

func (r *reader) readScope(from int, s *scope) expr {
	if r.depth++; r.depth > maxDepth {
		r.giveUp()
	}
	for i := from; i < s.end && !r.exhausted(); {
		i = max(i+1, r.step(i, s))
	}
	r.depth--
	r.endSelect(s.end, s)
	all := expr{from: from, to: s.end, kind: unknown, op: "list"}
	if len(s.items) == 1 && s.items[0].from == from && s.items[0].to == s.end {
		return s.items[0]
	} else if len(s.items) == 1 && r.is(from, "select") {
		all.kind = s.items[0].kind
	}
	return all
}

// step reads what starts at i and returns the token after it.
func (r *reader) step(i int, s *scope) int {
	switch {
	case r.is(i, ","):
		s.wantTable = s.clause == "from" || s.clause == "on"
	case s.clause == "from" && r.hintEnd(i) > i:
		r.replace(i, r.hintEnd(i), "")
		return r.hintEnd(i)
	case s.clause == "with" && r.isName(i) && r.is(i+1, "as", "("):
		return r.commonTable(i, s)
	case s.wantTable && r.is(i, "(") && !r.is(i+1, "select", "with", "values"):
		s.wantTable, s.clause = false, "from"
		r.readScope(i+1, &scope{end: r.closer[i], clause: "from", wantTable: true})
		return r.skip(i)
	case s.wantTable && r.isName(i) && (!r.is(i+1, "(") || r.hintEnd(i+1) > i+1):
		s.wantTable, s.clause = false, "from"
		return r.table(i)
	case s.clause == "from" && !s.wantTable && r.isName(i), r.is(i-1, "as") && r.isName(i):
		r.name(i)
	case r.startsValue(i):
		return r.item(i, s)
	default:
		return r.keyword(i, s)
	}
	return i + 1
}

func (r *reader) keyword(i int, s *scope) int {
	r.noteNative(i)
	switch key := r.key(i); key {
	case "select":
		s.clause, s.start = key, i
		return r.top(i+1, s)
	case "from", "join":
		if s.clause != "" && !r.is(i-1, "distinct") {
			s.clause, s.wantTable = "from", true
		}
	case "union", "intersect", "except":
		s.clause, s.combined = key, true
		r.endSelect(i, s)
	case "order", "group":
		if key == "order" && s.combined {
			r.endSelect(i, s) // the order is that of the whole
		}
		if r.is(i+1, "by") {
			s.clause = key
			return i + 2
		}
	case "@":
		r.hesitate("In PostgreSQL @ takes an absolute value and names no variable.")
	case "limit":
		s.clause = key
		return r.limit(i, s)
	case "with", "where", "having", "on", "window", "offset", "fetch", "for":
		s.clause, s.wantTable = key, false
	}
	return i + 1
}

func (r *reader) commonTable(i int, s *scope) int {
	name := r.name(i)
	end := r.find(i, s.end, ",", "select")
	r.clauses(i+1, end)
	r.ctes[strings.ToLower(name)] = true
	return end
}

// item reads a value and what its clause lets follow it.
func (r *reader) item(i int, s *scope) int {
	if s.clause == "select" && r.in == tsql && r.isName(i) && r.is(i+1, "=") && r.startsValue(i+2) {
		e := r.expression(i+2, 0) // label = value
		if name, _ := r.label(i, e.kind); r.HasName(name) && e.to == e.from+1 {
			r.hesitate("In a select list T-SQL takes column = value for a label, and PostgreSQL for a comparison.")
		}
		r.replace(i, e.to, r.textOf(e)+" AS "+r.text(i, i+1))
		return e.to
	}
	e := r.expression(i, 0)
	if s.wantTable {
		s.wantTable, s.clause = false, "from"
	}
	switch s.clause {
	case "":
		s.items = append(s.items, e)
	case "select":
		s.items = append(s.items, e)
		return r.selectAlias(e, s)
	case "order":
		s.clause = "order item" // what follows may be a window's frame
		next := r.sortKey(e, s)
		if r.is(next, ",") {
			s.clause = "order"
		}
		return next
	}
	return e.to
}

func (r *reader) selectAlias(e expr, s *scope) int {
	i := e.to
	if r.is(i, "as") && (r.has(i+1, sqltext.Word) || r.has(i+1, sqltext.QuotedName) || strings.HasPrefix(r.key(i+1), "'")) {
		i++
	} else if !r.isName(i) {
		return i
	}
	if folded, a := r.label(i, e.kind); a.exact != "" {
		if s.labels == nil {
			s.labels = map[string]string{}
		}
		s.labels[folded] = a.exact
	}
	return i + 1
}

// sortKey keeps the NULL order of the other dialects, where NULL is the least value.
func (r *reader) sortKey(e expr, s *scope) int {
	if name, _ := r.unquote(e.from); e.to == e.from+1 && r.isName(e.from) && s.labels[strings.ToLower(name)] != "" {
		r.replace(e.from, e.to, quoteName(s.labels[strings.ToLower(name)]))
	}
	if e.collation == nocase {
		r.replace(e.from, e.to, r.folded(e, nocase))
	}
	to, nulls := e.to, " NULLS FIRST"
	if r.is(to, "desc") {
		nulls = " NULLS LAST"
	}
	if r.is(to, "asc", "desc") {
		to++
	}
	if r.is(to, "nulls") {
		r.native(sqlite | bigquery)
		return min(to+2, s.end)
	}
	if neverNull := r.is(e.from, "count") && r.is(e.from+1, "(") && e.op == ""; r.in != postgres && !neverNull {
		r.replace(e.from, to, r.text(e.from, to)+nulls)
	}
	return to
}

// top reads what may follow SELECT: DISTINCT, then TOP n [WITH TIES].
func (r *reader) top(i int, s *scope) int {
	if r.is(i, "distinct") && r.is(i+1, "on") && r.is(i+2, "(") {
		r.native(0)
		return r.primary(i + 2).to
	}
	if r.is(i, "distinct", "all") {
		i++
	}
	if !r.is(i, "top") || i+2 >= s.end {
		return i
	}
	to := r.skip(i + 1)
	inBrackets := r.is(i+1, "(") && !r.HasFunction("top") && (r.startsValue(to) || r.is(to, "with"))
	if !inBrackets && !r.has(i+1, sqltext.Number) && !isParameter(r.tokens[i+1]) || r.is(to, "percent") {
		return i
	}
	r.foreign(tsql)
	count := r.textOf(r.primary(i + 1))
	s.limit = " LIMIT " + count
	if r.is(to, "with") && r.is(to+1, "ties") {
		s.limit, to = " FETCH FIRST "+count+" ROWS WITH TIES", to+2
	}
	r.replace(i-1, to, r.text(i-1, i))
	return to
}

func (r *reader) endSelect(to int, s *scope) {
	if s.limit == "" {
		return
	}
	query := r.text(s.start, to) + s.limit
	if s.combined {
		query = "(" + query + ")"
	}
	r.replace(s.start, to, query)
	s.limit = ""
}

// limit reads LIMIT offset, count.
func (r *reader) limit(i int, s *scope) int {
	if i+3 >= s.end || !r.is(i+2, ",") || !r.startsValue(i+3) {
		return i + 1
	}
	r.foreign(mysql | sqlite)
	count := r.expression(i+3, 0)
	r.replace(i+1, count.to, r.textOf(count)+" OFFSET "+r.text(i+1, i+2))
	return count.to
}

// harmlessHints change neither the rows that a reader may see nor the locks it keeps.
var harmlessHints = wordSet("nolock readuncommitted readcommitted rowlock paglock forceseek forcescan noexpand ,")

// hintEnd returns the token after the table hint at i, or i if there is none.
func (r *reader) hintEnd(i int) int {
	open := i
	switch {
	case r.is(i, "use", "force", "ignore") && r.is(i+1, "index", "key") && r.is(i+2, "("):
		r.foreign(mysql)
		return r.skip(i + 2)
	case r.is(i, "with") && r.is(i+1, "("):
		open++
	case !r.is(i, "(") || !r.is(i+1, "nolock"):
		return i
	}
	for j := open + 1; j < r.closer[open]; j++ {
		if !harmlessHints[r.key(j)] {
			return i
		}
	}
	r.foreign(tsql)
	return r.skip(open)
}
