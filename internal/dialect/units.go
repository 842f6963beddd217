package dialect

import (
	"fmt"
	"regexp"
	"strings"

	"pgjury/internal/sqltext"
)

// A unit is a span of time, or a part of a date.
type unit struct {
	names   string
	field   string  // as date_trunc knows it
	months  int     // its length, or else
	seconds float64 // this
	sunday  bool    // a week that starts on it
	part    string  // T-SQL's DATEPART, if not the field as it is
}

var unitTable = []*unit{
	{names: "year yy yyyy", field: "year", months: 12},
	{names: "quarter qq q", field: "quarter", months: 3},
	{names: "month mm m", field: "month", months: 1},
	{names: "week wk ww week(sunday)", field: "week", seconds: 604800, sunday: true,
		part: "((extract(doy FROM {1:timestamp}) + 12 - extract(dow FROM {1:timestamp}))::int / 7)"},
	{names: "isoweek iso_week isowk isoww week(monday)", field: "week", seconds: 604800},
	{names: "day dd d", field: "day", seconds: 86400},
	{names: "dayofyear dy y", field: "day", seconds: 86400, part: "extract(doy FROM {1:timestamp})::int"},
	{names: "weekday dw w", field: "day", seconds: 86400, part: dayOfWeek},
	{names: "hour hh", field: "hour", seconds: 3600},
	{names: "minute mi n", field: "minute", seconds: 60},
	{names: "second ss s", field: "second", seconds: 1, part: "floor(extract(second FROM {1:timestamp}))::int"},
	{names: "millisecond ms", field: "millisecond", seconds: 1e-3, part: "(floor(extract(millisecond FROM {1:timestamp}))::int % 1000)"},
	{names: "microsecond mcs", field: "microsecond", seconds: 1e-6, part: "(extract(microsecond FROM {1:timestamp})::int % 1000000)"},
}

var units = func() map[string]*unit {
	byName := map[string]*unit{}
	for _, u := range unitTable {
		for name := range strings.FieldsSeq(u.names) {
			byName[name] = u
		}
	}
	return byName
}()

func (r *reader) unitOf(e expr) *unit {
	if e.to-e.from > 4 {
		return nil
	}
	return units[strings.Join(r.keys[e.from:e.to], "")]
}

func (u *unit) wholeDays() bool { return u.months > 0 || u.seconds >= 86400 }

// times returns an interval of so many units. T-SQL drops a fraction of the
// count, and MySQL rounds it unless it counts seconds.
func (r *reader) times(count expr, u *unit, in dialects) string {
	n, one := r.operand(count), "1 "+u.field
	if u.months == 3 {
		one = "3 month"
	} else if plain := strings.Trim(r.textOf(count), "'"); allDigits(strings.TrimPrefix(plain, "-")) {
		return "INTERVAL '" + plain + " " + u.field + "'"
	}
	switch {
	case count.kind.is(whole):
	case in == tsql && !r.isParameter(count):
		n = "trunc(" + r.textOf(count) + ")"
	case in != tsql && u.seconds == 1:
		n = r.cast(count, "float8")
	default:
		n = r.cast(count, "int")
	}
	return "(" + n + " * INTERVAL '" + one + "')"
}

var (
	intervalUnits = wordSet("year quarter month week day hour minute second millisecond microsecond")
	// After INTERVAL '1', Postgres takes these for an alias, and the interval for a second.
	foreignUnits = wordSet("quarter week millisecond microsecond")
)

func (r *reader) startsInterval(i int) bool {
	if r.has(i+1, sqltext.String) {
		return true
	}
	// A column can be called interval, so look for the unit.
	for j := i + 1; j < min(len(r.keys), i+200) && !r.is(j, ",", ")") && (!reserved[r.key(j)] || r.startsValue(j)); j = r.skip(j) {
		if j > i+1 && intervalUnits[r.key(j)] {
			return r.startsValue(i+1) && !r.is(i+1, "*") && !r.has(j, sqltext.String) && !r.has(j-1, sqltext.String)
		}
	}
	return false
}

// interval reads INTERVAL count unit.
func (r *reader) interval(from int) expr {
	count := expr{from: from + 1, to: from + 2, kind: text}
	quoted := r.has(from+1, sqltext.String)
	if !quoted {
		count = r.expression(from+1, bindsOther)
	}
	e := expr{from: from, to: count.to, kind: interval}
	if !intervalUnits[r.key(e.to)] {
		if quoted {
			r.native(0)
		}
		return e
	}
	e.unit, e.to = units[r.key(e.to)], e.to+1
	if !quoted || foreignUnits[r.key(count.to)] {
		r.foreign(mysql | bigquery)
		r.replace(from, e.to, r.times(count, e.unit, mysql))
	}
	return e
}

var (
	looksLikeTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|now$)`)
	looksLikeDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	namesZone     = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T][\d:.]+ ?([-+][0:]*[1-9]|\w+/)`)
)

// checkZone doubts a time with a zone other than UTC, which a cast to timestamp would drop.
func (r *reader) checkZone(e expr) {
	if s, _ := r.constant(e); namesZone.MatchString(s) {
		r.hesitate("PostgreSQL may ignore the time zone that a string names.")
	}
}

// isTime reports whether e can be a date, and so is neither a unit's name nor a precision.
func (r *reader) isTime(e expr) bool {
	if s, ok := r.constant(e); ok {
		return looksLikeTime.MatchString(s)
	}
	return e.kind.is(temporal|unknown) && e.to > e.from && !isParameter(r.tokens[e.from])
}

func (r *reader) isDate(e expr) bool {
	s, ok := r.constant(e)
	return e.kind == date || ok && looksLikeDate.MatchString(s)
}

// moment is e as a timestamp. Year 0 is the origin of a common idiom for
// counting months; MySQL gives it no leap day, so it serves for nothing else.
func (r *reader) moment(e expr, u *unit) string {
	if s, _ := r.constant(e); u.months > 0 && strings.HasPrefix(s, "0000-01-01") {
		return literal("0001"+s[4:]+" BC") + "::timestamp"
	}
	return r.cast(e, "timestamp")
}

// onTheWall is moment as a clock shows it, by which every day has 24 hours.
func (r *reader) onTheWall(e expr, u *unit) string {
	if e.kind&instant != 0 {
		return r.operand(e) + "::timestamp"
	}
	return r.moment(e, u)
}

// asTime gives the result of arithmetic, which stays a date if it began as one.
func asTime(sql string, from expr, isDate bool) (string, kind) {
	switch {
	case isDate:
		return sql + "::date", date
	case from.kind.is(instant):
		return sql, instant
	}
	return sql, timestamp
}

func shift(sign string) rewrite {
	return func(c *call) (string, kind) {
		t, by := c.args[0], c.args[1]
		return asTime("("+c.moment(t, by.unit)+" "+sign+" "+c.textOf(by)+")", t, c.isDate(t) && by.unit.wholeDays())
	}
}

func shiftDays(sign string) rewrite {
	return func(c *call) (string, kind) {
		t := c.args[0]
		return asTime("("+c.cast(t, "timestamp")+" "+sign+" "+c.times(c.args[1], units["day"], mysql)+")", t, c.isDate(t))
	}
}

func addUnits(in dialects) rewrite {
	return func(c *call) (string, kind) {
		u, t := c.unitOf(c.args[0]), c.args[2]
		isDate := t.kind == date || in == mysql && c.isDate(t)
		return asTime("("+c.moment(t, u)+" + "+c.times(c.args[1], u, in)+")", t, isDate && u.wholeDays())
	}
}

func (u *unit) start(timestamp string) string {
	if u.sunday {
		return "(date_trunc('week', " + timestamp + " + INTERVAL '1 day') - INTERVAL '1 day')"
	}
	return "date_trunc('" + u.field + "', " + timestamp + ")"
}

// truncate takes the places of the unit and the time among the arguments.
func truncate(unitAt, timeAt int) rewrite {
	return func(c *call) (string, kind) {
		u, t := c.unitOf(c.args[unitAt]), c.args[timeAt]
		return asTime(u.start(c.cast(t, "timestamp")), t, t.kind == date && u.wholeDays())
	}
}

type measure func(c *call, u *unit, start, end expr) string

// difference takes the places of the unit and the end; the start is between them.
func difference(m measure, unitAt, endAt int) rewrite {
	return func(c *call) (string, kind) {
		return m(c, c.unitOf(c.args[unitAt]), c.args[1], c.args[endAt]), bigint
	}
}

func crossed(c *call, u *unit, start, end expr) string {
	if u.field == "day" {
		return c.fill("({2:date} - {1:date})", start, end)
	}
	at := c.moment
	if u.wholeDays() {
		at = c.onTheWall
	}
	return u.between(u.start(at(start, u)), u.start(at(end, u)))
}

// elapsed is MySQL's, which knows nothing of summer time.
func elapsed(c *call, u *unit, start, end expr) string {
	return u.between(c.onTheWall(start, u), c.onTheWall(end, u))
}

// passed is BigQuery's for timestamps. Units above a day are for dates, and count boundaries.
func passed(c *call, u *unit, start, end expr) string {
	if u.wholeDays() && u.field != "day" {
		return crossed(c, u, start, end)
	}
	return u.between(c.moment(start, u), c.moment(end, u))
}

// between counts the whole units from one timestamp to another.
func (u *unit) between(start, end string) string {
	if u.months == 0 {
		return fmt.Sprintf("trunc(extract(epoch FROM %s - %s) / %g)::bigint", end, start, u.seconds)
	}
	age := "age(" + end + ", " + start + ")"
	if u.months == 12 {
		return "extract(year FROM " + age + ")::int"
	}
	months := "(extract(year FROM " + age + ") * 12 + extract(month FROM " + age + "))::int"
	if u.months == 1 {
		return months
	}
	return fmt.Sprintf("(%s / %d)", months, u.months)
}

func datePart(c *call) (string, kind) {
	u := c.unitOf(c.args[0])
	if u.part != "" {
		return c.fill(u.part, c.args[1]), integer
	}
	return c.fill("extract("+u.field+" FROM {1:timestamp})::int", c.args[1]), integer
}

func dateName(c *call) (string, kind) {
	switch c.unitOf(c.args[0]) {
	case units["month"]:
		return to("to_char({2:timestamp}, 'FMMonth')", text)(c)
	case units["weekday"]:
		return to("to_char({2:timestamp}, 'FMDay')", text)(c)
	}
	part, _ := datePart(c)
	return part + "::text", digits
}
