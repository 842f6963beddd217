package dialect

import (
	"regexp"
	"slices"
	"strings"
)

var functionRules = []rule{
	// Conditions.
	{"ifnull(_, _)", mysql | sqlite | bigquery, to("coalesce({1}, {2})", asAll)},
	{"isnull(whole, fraction)", tsql, to("coalesce({1}, trunc({2})::bigint)", bigint)},
	{"isnull(date, stamp)", tsql, to("coalesce({1}, {2:date})", date)},
	{"isnull(_, _)", tsql, to("coalesce({1}, {2})", asAll)},
	{"isnull(_)", mysql, to("({1} IS NULL)::int", integer)},
	{"if(_, _, _)", mysql | bigquery, choose},
	{"iif(_, _, _)", sqlite | tsql, choose},
	{"greatest(_, _, ...)", mysql | bigquery | postgres, extreme("greatest")},
	{"least(_, _, ...)", mysql | bigquery | postgres, extreme("least")},
	{"max(_, _, ...)", sqlite, extreme("greatest")},
	{"min(_, _, ...)", sqlite, extreme("least")},

	// Text.
	{"len(_)", tsql, to("length(rtrim({1:text}))", natural)},
	{"length(_)", mysql | postgres, to("octet_length({1})", natural)},
	{"byte_length(text)", bigquery, to("octet_length({1})", natural)},
	{"lcase(_)", mysql, to("lower({1:text})", text)},
	{"ucase(_)", mysql, to("upper({1:text})", text)},
	{"concat(_, ...)", mysql | bigquery | postgres, concatenate},
	{"instr(_, _)", mysql | sqlite | bigquery, to("strpos({1:text}, {2:text})", natural)},
	{"locate(_, _)", mysql, to("strpos({2:text}, {1:text})", natural)},
	{"locate(_, _, positive)", mysql, to("("+findFrom+" * ({3} <= length({2:text}) + 1)::int)", natural)},
	{"charindex(_, _)", tsql, to("(strpos({2:text}, {1:text}) * ({1} <> '')::int)", natural)},
	{"charindex(_, _, positive)", tsql, to("("+findFrom+" * ({1} <> '')::int)", natural)},
	{"substr|substring(dated, positive, _)", mysql | sqlite, to("substr({1:text}, {2}, {3})", text)},
	{"substr|substring(_, positive, ...)", others | postgres, same},
	{"substr|substring(_, _)", mysql | postgres, to("substr({1}, "+mysqlStart+")", text)},
	{"substr|substring(_, _, _)", mysql | postgres, to("substr({1}, "+mysqlStart+", {3})", text)},
	{"substr|substring(_, _)", sqlite | bigquery | postgres, to("substr({1}, "+sqliteStart+")", text)},
	{"substr|substring(_, _, _)", sqlite | postgres, to("substr({1}, "+sqliteStart+", {3})", text)},
	{"substr|substring(_, _, _)", bigquery | postgres, unsure},
	{"substring(clauses)", mysql | postgres, unsure},
	{"mid(_, _, _)", mysql, to("substr({1}, "+mysqlStart+", {3})", text)},
	{"left|right(_, positive)", others | postgres, same},
	{"left(_, _)", mysql | postgres, to("left({1:text}, {2:int} * ({2} > 0)::int)", text)},
	{"right(_, _)", mysql | postgres, to("right({1:text}, {2:int} * ({2} > 0)::int)", text)},
	{"substring_index(_, string, _)", mysql, substringIndex},
	{"replicate(_, positive)", tsql, to("repeat({1:text}, {2})", text)},
	{"replicate(_, _)", tsql, to("CASE WHEN {2} >= 0 THEN repeat({1:text}, {2}) END", text)},
	{"trim(clauses)", mysql | postgres, trimWord},
	{"unicode(_)", sqlite | tsql, to("ascii(nullif({1:text}, ''))", natural)},
	{"space(positive)", mysql | tsql, to("repeat(' ', {1})", text)},
	{"ends_with(_, _)", bigquery, to("starts_with(reverse({1}), reverse({2}))", boolean)},
	{"regexp_contains(_, _)", bigquery, matches("({1} ~ {2})")},
	{"regexp_like(_, _)", mysql | postgres, matches("({1} ~* {2})")},
	{"regexp_replace|regexp_substr|regexp_instr(...)", mysql | bigquery | postgres, unsure},
	{"format(text, ...)", sqlite | bigquery | postgres, unsure},

	// Numbers. Postgres rounds a float's halves to even, and not at all to digits.
	{"round(double, _)", others, roundDigits},
	{"round(_, _)", others | postgres, roundDigits},
	{"round(float)", others&^mysql | postgres, to("round({1:numeric})", decimal)},
	{"round(fraction, _, positive)", tsql, to("trunc({1:numeric}, {2})", decimal)},
	{"floor|ceiling(whole)", others | postgres, to("{1}", asFirst)},
	{"sign(whole)", others | postgres, to("sign({1})::int", integer)},
	{"truncate(_, _)", mysql, to("trunc({1:numeric}, {2})", decimal)},
	{"log(_)", mysql | tsql | bigquery | postgres, to("ln({1})", float)},
	{"log(_, _)", tsql | bigquery | postgres, to("(ln({1}) / ln({2}))", float)},
	{"log2(_)", mysql | sqlite, to("log(2, {1:numeric})", decimal)},
	{"square(_)", tsql, to("power({1:float8}, 2)", float)},
	{"power(whole, _)", tsql | postgres, to("trunc(power({1}, {2}))::bigint", bigint)},
	{"rand()", mysql | tsql | bigquery, to("random()", float)},
	{"newid()", tsql, to("gen_random_uuid()", exotic)},
	{"uuid()", mysql, to("gen_random_uuid()::text", text)},
	{"generate_uuid()", bigquery, to("gen_random_uuid()::text", text)},
	{"safe_divide(_, $)", bigquery, to("({1} * 1.0 / nullif({2:numeric}, 0))", fractional)},
	{"safe_divide(_, _)", bigquery, to("({1} * 1.0 / nullif({2}, 0))", fractional)},

	// Aggregates.
	{"sum(bool)", mysql | sqlite, to("sum({distinct}{1:int}){over}", bigint)},
	{"avg(bool)", mysql | sqlite, to("avg({distinct}{1:int}){over}", decimal)},
	{"sum(bigint)", sqlite | tsql | postgres, wholeSum},
	{"avg(whole)", tsql | postgres, to("trunc(avg({distinct}{1}){over})::bigint", bigint)},
	{"avg(unknown)", tsql | postgres, unsure},
	{"total(_)", sqlite, to("coalesce(sum({distinct}{1}){over}, 0)::float8", float)},
	{"countif(_)", bigquery, to("count(CASE WHEN {1} THEN 1 END){over}", bigint)},
	{"count_big(_)", tsql, to("count({distinct}{1}){over}", bigint)},
	{"logical_and(_)", bigquery, to("bool_and({1}){over}", boolean)},
	{"logical_or(_)", bigquery, to("bool_or({1}){over}", boolean)},
	{"std(_)", mysql, to("stddev_pop({1}){over}", fractional)},
	{"stddev(_)", mysql | postgres, to("stddev_pop({1}){over}", fractional)},
	{"variance(_)", mysql | postgres, to("var_pop({1}){over}", fractional)},
	{"stdev(_)", tsql, to("stddev_samp({distinct}{1}){over}", fractional)},
	{"stdevp(_)", tsql, to("stddev_pop({distinct}{1}){over}", fractional)},
	{"var(_)", tsql, to("var_samp({distinct}{1}){over}", fractional)},
	{"varp(_)", tsql, to("var_pop({distinct}{1}){over}", fractional)},
	{"group_concat(_)", mysql | sqlite, groupConcat},
	{"group_concat(_, _, ...)", mysql, groupConcat},
	{"group_concat(_, _)", sqlite, to("string_agg({1:text}, {2}{order}){over}", text)},
	{"string_agg(_)", bigquery, groupConcat},
	{"string_agg(_, _)", others | postgres, stringAgg},

	{"database|schema()", mysql, to("current_database()", text)},
	{"db_name()", tsql, to("current_database()", text)},
}

const (
	findFrom = "(strpos(substr({2:text}, {3}), {1:text}) + ({3} - 1) * sign(strpos(substr({2:text}, {3}), {1:text}))::int)"

	// A start below zero counts from the end.
	sqliteStart = "CASE WHEN {2} < 0 THEN length({1}) + {2} + 1 ELSE {2} END"
	mysqlStart  = "CASE WHEN {2} < -length({1}) THEN length({1}) + 1 WHEN {2} <= 0 THEN length({1}) + {2} + 1 ELSE {2} END"
)

func choose(c *call) (string, kind) {
	if c.args[0].kind.is(number) {
		return to("CASE WHEN {1} <> 0 THEN {2} ELSE {3} END", asRest)(c)
	}
	return to("CASE WHEN {1} THEN {2} ELSE {3} END", asRest)(c)
}

// extreme gives NULL if any argument is.
func extreme(name string) rewrite {
	return func(c *call) (string, kind) {
		complete := "num_nulls({*}) = 0"
		if slices.ContainsFunc(c.args, c.isParameter) { // its first use must give it a type
			complete = name + "({*}) IS NOT NULL AND " + complete
		}
		return to("CASE WHEN "+complete+" THEN "+name+"({*}) END", asAll)(c)
	}
}

// trimWord doubts TRIM('ab' FROM x): MySQL removes the word, and Postgres any of its letters.
func trimWord(c *call) (string, kind) {
	from := c.find(c.args[0].from, c.args[0].to, "from")
	s, _ := c.constant(expr{from: from - 1, to: from})
	if len(s) == 1 || c.is(from-1, "leading", "trailing", "both") {
		return same(c)
	}
	return unsure(c)
}

// concatenate gives NULL if any argument is.
func concatenate(c *call) (string, kind) {
	parts := make([]string, len(c.args))
	for i, arg := range c.args {
		if arg.kind == boolean && c.in != mysql {
			return unsure(c)
		}
		parts[i] = c.cast(arg, "text")
	}
	return "(" + strings.Join(parts, " || ") + ")", text
}

func matches(template string) rewrite {
	return func(c *call) (string, kind) {
		c.checkPattern(c.args[1])
		return to(template, boolean)(c)
	}
}

func roundDigits(c *call) (string, kind) {
	switch k := c.args[0].kind; {
	case c.in&sqlite != 0 && c.args[1].op == "sign": // SQLite takes it for zero
		return unsure(c)
	case c.in == mysql && k == float: // halves go to even
		return to("(round({1} * 10 ^ {2}) / 10 ^ {2})", float)(c)
	case c.in == tsql && k.is(whole):
		return to("round({1}, {2})::bigint", bigint)(c)
	}
	return to("round({1:numeric}, {2})", decimal)(c)
}

func substringIndex(c *call) (string, kind) {
	switch count := c.args[2]; {
	case c.textOf(c.args[1]) == "''":
	case c.textOf(count) == "1" || c.textOf(count) == "-1":
		return to("split_part({1:text}, {2}, {3})", text)(c)
	case count.kind == positive:
		return to("array_to_string((string_to_array({1:text}, {2}))[:{3}], {2})", text)(c)
	}
	return "", 0
}

// wholeSum keeps a sum an integer where dividing it would tell: Postgres makes it numeric.
func wholeSum(c *call) (string, kind) {
	if !c.in.within(sqlite | tsql) {
		return "", 0
	}
	return to("sum({distinct}{1}){over}::bigint", bigint)(c)
}

// stringAgg casts only for T-SQL, since with DISTINCT a cast would no longer match the order.
func stringAgg(c *call) (string, kind) {
	if c.in != tsql {
		return "", 0
	}
	return to("string_agg({1:text}, {2}{order})", text)(c)
}

// byPosition finds a sort key that MySQL takes for an argument's place, and Postgres for a constant.
var byPosition = regexp.MustCompile(`(?i)(by|,)\s*\d+\s*($|,|asc|desc|nulls)`)

func groupConcat(c *call) (string, kind) {
	if byPosition.MatchString(c.order) {
		return "", 0
	}
	value, separator := c.cast(c.args[0], "text"), "','"
	if len(c.args) > 1 {
		value, _ = concatenate(c)
	}
	if c.separator != "" {
		separator = c.separator
	}
	return "string_agg(" + c.distinct + value + ", " + separator + c.order + ")" + c.over, text
}
