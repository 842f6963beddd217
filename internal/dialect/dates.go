package dialect

import "strconv"

var dateRules = []rule{
	// The clock.
	{"curdate()", mysql, to("current_date", date)},
	{"current_date()", mysql | bigquery, to("current_date", date)},
	{"current_timestamp()", mysql | bigquery, to("current_timestamp", instant)},
	{"current_datetime()", bigquery, to("localtimestamp", timestamp)},
	{"curtime()", mysql, to("localtime(0)", exotic)},
	{"sysdate()", mysql, to("localtimestamp(0)", timestamp)},
	{"getdate|sysdatetime()", tsql, to("localtimestamp", timestamp)},
	{"sysdatetimeoffset()", tsql, to("now()", instant)},
	{"getutcdate|sysutcdatetime()", tsql, to("(now() AT TIME ZONE 'UTC')", timestamp)},
	{"utc_timestamp()", mysql, to("(now() AT TIME ZONE 'UTC')", timestamp)},
	{"utc_date()", mysql, to("(now() AT TIME ZONE 'UTC')::date", date)},

	// Parts.
	{"year(_)", mysql | tsql, to("extract(year FROM {1:timestamp})::int", integer)},
	{"month(_)", mysql | tsql, to("extract(month FROM {1:timestamp})::int", integer)},
	{"day(_)", mysql | tsql, to("extract(day FROM {1:timestamp})::int", integer)},
	{"dayofmonth(_)", mysql, to("extract(day FROM {1:timestamp})::int", integer)},
	{"quarter(_)", mysql, to("extract(quarter FROM {1:timestamp})::int", integer)},
	{"dayofyear(_)", mysql, to("extract(doy FROM {1:timestamp})::int", integer)},
	{"dayofweek(_)", mysql, to(dayOfWeek, integer)},
	{"weekday(_)", mysql, to("(extract(isodow FROM {1:timestamp})::int - 1)", integer)},
	{"week(_)", mysql, to(sundayWeek, integer)},
	{"weekofyear(_)", mysql, to("extract(week FROM {1:timestamp})::int", integer)},
	{"hour(_)", mysql, to("extract(hour FROM {1}::time)::int", integer)},
	{"minute(_)", mysql, to("extract(minute FROM {1}::time)::int", integer)},
	{"second(_)", mysql, to("floor(extract(second FROM {1}::time))::int", integer)},
	{"monthname(_)", mysql, to("to_char({1:timestamp}, 'FMMonth')", text)},
	{"dayname(_)", mysql, to("to_char({1:timestamp}, 'FMDay')", text)},
	{"extract dayofweek(_)", bigquery, to(dayOfWeek, integer)},
	{"extract dayofyear(_)", bigquery, to("extract(doy FROM {1:timestamp})::int", integer)},
	{"extract isoweek(_)", bigquery, to("extract(week FROM {1:timestamp})::int", integer)},
	{"extract date(_)", bigquery, to("{1:date}", date)},
	{"extract year_month(_)", mysql, to("to_char({1:timestamp}, 'YYYYMM')::int", integer)},
	{"extract week(_)", mysql | bigquery | postgres, to(sundayWeek, integer)},
	{"extract second(_)", mysql | bigquery | postgres, to("floor(extract(second FROM {1}))", decimal)},
	{"extract millisecond|extract microsecond(_)", mysql | bigquery | postgres, unsure},
	{"datepart(unit, _)", tsql, datePart},
	{"datename(unit, _)", tsql, dateName},

	// Arithmetic.
	{"date_add(_, interval)", mysql | bigquery, shift("+")},
	{"date_sub(_, interval)", mysql | bigquery, shift("-")},
	{"adddate(_, interval)", mysql, shift("+")},
	{"subdate(_, interval)", mysql, shift("-")},
	{"adddate(_, whole)", mysql, shiftDays("+")},
	{"subdate(_, whole)", mysql, shiftDays("-")},
	{"timestamp_add|datetime_add(_, interval)", bigquery, shift("+")},
	{"timestamp_sub|datetime_sub(_, interval)", bigquery, shift("-")},
	{"timestampadd(unit, _, _)", mysql, addUnits(mysql)},
	{"dateadd(unit, _, _)", tsql, addUnits(tsql)},

	// Differences: boundaries crossed, or whole units elapsed.
	{"datediff(_, _)", mysql, to("({1:date} - {2:date})", integer)},
	{"datediff|datediff_big(unit, _, _)", tsql, difference(crossed, 0, 2)},
	{"timestampdiff(unit, _, _)", mysql, difference(elapsed, 0, 2)},
	{"date_diff(instant, _, unit)", bigquery, difference(passed, 2, 0)},
	{"date_diff|datetime_diff(_, _, unit)", bigquery, difference(crossed, 2, 0)},
	{"timestamp_diff(_, _, unit)", bigquery, difference(passed, 2, 0)},

	// Starts and ends.
	{"date_trunc(time, unit)", bigquery, truncate(1, 0)},
	{"timestamp_trunc|datetime_trunc(_, unit)", bigquery, truncate(1, 0)},
	{"datetrunc(unit, _)", tsql, truncate(0, 1)},
	{"last_day(_)", mysql | bigquery, to(monthEnd, date)},
	{"last_day(_, unit)", bigquery, lastDay},
	{"eomonth(_)", tsql, to(monthEnd, date)},
	{"eomonth(_, _)", tsql, to("(date_trunc('month', {1:timestamp}) + {2} * INTERVAL '1 month' + INTERVAL '1 month - 1 day')::date", date)},

	// Making one.
	{"datefromparts(_, _, _)", tsql, to("make_date({1:int}, {2:int}, {3:int})", date)},
	{"date(_, number, _)", bigquery, to("make_date({1:int}, {2:int}, {3:int})", date)},
	{"makedate(positive, positive)", mysql, makeDate},
	{"timestamp(time)", mysql | bigquery, to("{1:timestamp}", timestamp|instant)},
	{"unix_timestamp()", mysql, to("floor(extract(epoch FROM now()))::bigint", bigint)},
	{"unix_timestamp(_)", mysql, to("floor(extract(epoch FROM {1}::timestamptz))::bigint", bigint)},
	{"unix_seconds(_)", bigquery, to("floor(extract(epoch FROM {1:timestamp}))::bigint", bigint)},
	{"unix_millis(_)", bigquery, to("floor(extract(epoch FROM {1:timestamp}) * 1000)::bigint", bigint)},
	{"unix_date(_)", bigquery, to("({1:date} - DATE '1970-01-01')", integer)},
	{"to_days(_)", mysql, to("({1:date} - DATE '0001-01-01' + 366)", integer)},
	{"date_from_unix_date(_)", bigquery, to("(DATE '1970-01-01' + {1:int})", date)},
	{"timestamp_millis(_)", bigquery, to("to_timestamp({1} / 1000.0)", instant)},
	{"from_unixtime(_)", mysql, to("to_timestamp({1})::timestamp", timestamp)},
	{"timestamp_seconds(_)", bigquery, to("to_timestamp({1})", instant)},

	// Formats.
	{"date_format(_, string)", mysql, formatted(mysqlFormat, 0, 1)},
	{"format_date|format_datetime|format_timestamp(string, _)", bigquery, formatted(bigqueryFormat, 1, 0)},
	{"format(dated, string)", tsql, formatted(dotnetFormat, 0, 1)},
	{"format(unknown, string)", tsql | postgres, formatted(dotnetFormat, 0, 1)},
	{"str_to_date(_, string)", mysql, parsed(mysqlFormat, 0, 1, temporal)},
	{"parse_date(string, _)", bigquery, parsed(bigqueryFormat, 1, 0, date)},
	{"parse_datetime|parse_timestamp(string, _)", bigquery, parsed(bigqueryFormat, 1, 0, timestamp)},

	// SQLite's, which take modifiers.
	{"date(string)", sqlite | postgres, sqliteDate},
	{"date(_, string, ...)", sqlite, sqliteDate},
	{"date(_, text, ...)", sqlite, sqliteDate},
	{"datetime(dated)", sqlite | bigquery, to("{1}::timestamp", timestamp)},
	{"datetime(...)", sqlite, modified("date_trunc('second', {t})", timestamp)},
	{"time(time, ...)", sqlite | mysql | bigquery, modified("date_trunc('second', {t})::time", exotic)},
	{"julianday(...)", sqlite, modified("(extract(epoch FROM {t}) / 86400 + 2440587.5)::float8", float)},
	{"unixepoch(...)", sqlite, modified("floor(extract(epoch FROM {t}))::bigint", bigint)},
	{"strftime(string, ...)", sqlite, strftime},
}

const (
	dayOfWeek = "(extract(dow FROM {1:timestamp})::int + 1)"
	monthEnd  = "(date_trunc('month', {1:timestamp}) + INTERVAL '1 month - 1 day')::date"

	// The days before a year's first Sunday, or Monday, are in week 0.
	sundayWeek = "((extract(doy FROM {1:timestamp}) + 6 - extract(dow FROM {1:timestamp}))::int / 7)"
	mondayWeek = "((extract(doy FROM {1:timestamp}) + 7 - extract(isodow FROM {1:timestamp}))::int / 7)"
)

func lastDay(c *call) (string, kind) {
	u := c.unitOf(c.args[1])
	one := "1 " + u.field
	if u.months > 0 {
		one = strconv.Itoa(u.months) + " month"
	}
	return "((" + u.start(c.cast(c.args[0], "timestamp")) + " + INTERVAL '" + one + "')::date - 1)", date
}

// makeDate declines a year of two digits, whose century MySQL guesses.
func makeDate(c *call) (string, kind) {
	if len(c.textOf(c.args[0])) != 4 {
		return "", 0
	}
	return to("(make_date({1:int}, 1, 1) + {2:int} - 1)", date)(c)
}
