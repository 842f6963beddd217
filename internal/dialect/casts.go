package dialect

import "strings"

const asInteger = "as int|as integer|as bigint|as smallint"

// castRules serve CAST and CONVERT. A type's size follows the value as further
// arguments, and then the style of T-SQL's CONVERT.
var castRules = []rule{
	{"as double(_)", mysql | sqlite, to("{1:float8}", float)},
	{"as float64(_)", bigquery, to("{1:float8}", float)},
	{"as real(_)", mysql | sqlite | postgres, to("{1:float8}", float)},
	{"as bignumeric(_)", bigquery, to("{1:numeric}", decimal)},
	{"as decimal|as numeric(_)", mysql | tsql | postgres, to("round({1:numeric})", decimal)},
	{"as decimal|as numeric(_, ...)", sqlite | postgres, unsure}, // it ignores the size, and makes an integer if it can
	{"as money(_)", tsql | postgres, to("round({1:numeric}, 4)", decimal)},
	{"as bit(_)", tsql | postgres, unsure},

	{asInteger + "(whole)", others | postgres, same},
	{asInteger + "(digits)", others | postgres, same},
	{asInteger + "(bool)", others | postgres, same},
	{asInteger + "(double)", sqlite | tsql | postgres, to("trunc({1})::bigint", bigint)},
	{asInteger + "(_)", sqlite | tsql | postgres, to("trunc({1:numeric})::bigint", bigint)},
	{asInteger + "(_)", bigquery | postgres, toInt64},
	{"as int64(_)", bigquery, toInt64},
	{"as tinyint(number)", tsql, to("trunc({1:numeric})::int", integer)},
	{"as signed(text)", mysql, to("trunc({1:numeric})::bigint", bigint)},
	{"as signed(bool)", mysql, to("{1:int}", integer)},
	{"as signed(_)", mysql, to("{1}::bigint", bigint)},
	{"as unsigned(text)", mysql, to("mod(trunc({1:numeric}) + 18446744073709551616, 18446744073709551616)", decimal)},
	{"as unsigned(_)", mysql, to("mod({1}::bigint + 18446744073709551616, 18446744073709551616)", decimal)},

	{"as string(double)", bigquery, to("{1:text}", text)},
	{"as string(fraction)", bigquery, to("trim_scale({1:numeric})::text", text)},
	{"as string(_)", bigquery, to("{1:text}", text)},
	{"as char(_)", mysql | sqlite | postgres, to("{1:text}", text)},
	{"as char(_, _)", mysql | postgres, to("left({1:text}, {2})", text)},
	{"as varchar|as nvarchar|as char(stamp, ...)", tsql | postgres, unsure}, // it writes "Jan  2 2024  3:04PM"
	{"as varchar|as nvarchar(float, ...)", tsql | postgres, unsure},         // it keeps six digits
	{"as text|as varchar|as nvarchar(bool, ...)", mysql | sqlite | tsql | postgres, to("{1}::int::text", digits)},
	{"as char|as nchar(_, ...)", tsql | postgres, unsure}, // it pads
	{"as varchar|as nvarchar(_, max)", tsql, to("{1:text}", text)},
	{"as varchar(_)", tsql | postgres, to("{1}::varchar(30)", text)},
	{"as nvarchar(_)", tsql, to("{1}::varchar(30)", text)},
	{"as nvarchar(_, _)", tsql, to("{1}::varchar({2})", text)},

	{"as datetime(_)", mysql | tsql | bigquery, toTimestamp},
	{"as datetime2(_)", tsql, toTimestamp},
	{"as date|as datetime|as timestamp(_)", sqlite | postgres, unsure}, // it makes a number

	{"styled as varchar|styled as nvarchar|styled as char(_, _, _)", tsql, styledText},
	{"styled as varchar|styled as nvarchar(_, _)", tsql, styledText},
	{"styled as date(_, _)", tsql, styledTime("date", date)},
	{"styled as datetime|styled as datetime2(_, _)", tsql, styledTime("timestamp", timestamp)},
}

// toInt64 rounds halves away from zero, which Postgres does only to a numeric.
func toInt64(c *call) (string, kind) {
	switch k := c.args[0].kind; {
	case k.is(boolean):
		return to("{1:int}", integer)(c)
	case k.is(whole | textual | decimal):
		return to("{1}::bigint", bigint)(c)
	}
	return to("{1:numeric}::bigint", bigint)(c)
}

func toTimestamp(c *call) (string, kind) {
	if c.args[0].kind&instant != 0 {
		return to("{1}::timestamp", timestamp)(c)
	}
	return to("{1:timestamp}", timestamp)(c)
}

// styles are the date formats of T-SQL's CONVERT.
var styles = map[string]string{
	"23": "YYYY-MM-DD", "101": "MM/DD/YYYY", "102": "YYYY.MM.DD", "103": "DD/MM/YYYY", "104": "DD.MM.YYYY",
	"105": "DD-MM-YYYY", "106": "DD Mon YYYY", "107": "Mon DD, YYYY", "110": "MM-DD-YYYY", "111": "YYYY/MM/DD",
	"112": "YYYYMMDD", "8": "HH24:MI:SS", "24": "HH24:MI:SS", "108": "HH24:MI:SS",
	"20": "YYYY-MM-DD HH24:MI:SS", "120": "YYYY-MM-DD HH24:MI:SS",
	"1": "MM/DD/YY", "2": "YY.MM.DD", "3": "DD/MM/YY", "4": "DD.MM.YY", "5": "DD-MM-YY", "6": "DD Mon YY",
	"7": "Mon DD, YY", "10": "MM-DD-YY", "11": "YY/MM/DD", "12": "YYMMDD",
}

func (c *call) style() string { return styles[c.textOf(c.args[len(c.args)-1])] }

func styledText(c *call) (string, kind) {
	style := c.style()
	if style == "" || !c.args[0].kind.is(temporal) {
		return "", 0
	}
	if c.args[0].kind == date && len(style) > len("Mon DD, YYYY") {
		style = styles["23"]
	}
	template := "to_char({1:timestamp}, " + literal(style) + ")"
	if len(c.args) == 3 && !c.is(c.args[1].from, "max") {
		template = "left(" + template + ", {2})"
	}
	return to(template, text)(c)
}

func styledTime(typ string, k kind) rewrite {
	return func(c *call) (string, kind) {
		switch style := c.style(); {
		case c.args[0].kind.is(temporal), style == styles["23"], style == styles["120"]:
			return to("{1}::"+typ, k)(c)
		case k == date && strings.Contains(style, "YYYY") && c.args[0].kind.is(textual):
			return to("to_date({1}, "+literal(style)+")", k)(c)
		}
		return "", 0
	}
}

func (c *call) readCast(from, to int) kind {
	as := c.find(from, to, "as")
	c.args = []expr{c.clauses(from, as)}
	return c.readType(as+1, to)
}

// readType names the call for a type, whose size becomes further arguments.
func (c *call) readType(from, to int) kind {
	if from >= to {
		return unknown
	}
	name, _ := c.unquote(from)
	rest := from + 1
	if c.is(from, "signed", "unsigned") && c.is(rest, "int", "integer") {
		rest++
	}
	if c.is(rest, "(") && c.skip(rest) == to {
		for i := rest + 1; i < to-1; i += 2 {
			c.args = append(c.args, expr{from: i, to: i + 1, kind: unknown})
		}
		rest = to
	}
	if rest == to {
		c.name = "as " + name
	} else if c.is(to-1, "]") {
		return exotic
	}
	return kindOfType(name)
}

// isConvert tells CONVERT(type, x) and CONVERT(x, type) from Postgres's, whose
// last arguments name encodings.
func (c *call) isConvert(from, to int) bool {
	comma := c.find(from, to, ",")
	return comma < to && (c.isType(from, comma) || c.find(comma+1, to, ",") == to && c.isType(comma+1, to))
}

func (c *call) isType(from, to int) bool {
	known := typeKinds[c.key(from)] != 0 || len(rules["as "+c.key(from)]) > 0
	return from < to && known && (to == from+1 || c.skip(from+1) == to && c.is(from+1, "(", "int", "integer"))
}

func (c *call) readConvert(from, to int) kind {
	comma := c.find(from, to, ",")
	style := c.find(comma+1, to, ",")
	value, typ, in := [2]int{comma + 1, style}, [2]int{from, comma}, tsql
	if !c.isType(from, comma) {
		value, typ, in = typ, value, mysql
	} else if style == to && c.isType(comma+1, to) {
		return unknown // either could be a column
	}
	c.foreign(in)
	c.args = []expr{c.clauses(value[0], value[1])}
	k := c.readType(typ[0], typ[1])
	if style < to {
		c.name = "styled " + c.name
		c.args = append(c.args, c.clauses(style+1, to))
		return k
	}
	c.original = "CAST(" + c.textOf(c.args[0]) + " AS " + c.text(typ[0], typ[1]) + ")"
	return k
}
