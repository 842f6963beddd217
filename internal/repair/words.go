package repair

import "strings"

func set(words string) map[string]bool {
	m := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		m[word] = true
	}
	return m
}

const valueList = `null true false current_date current_time current_timestamp localtime localtimestamp
	current_catalog current_role current_schema current_user session_user system_user user`

var (
	// reserved words cannot name a table or a column without quotes.
	reserved = set(valueList + ` all analyse analyze and any array as asc asymmetric authorization binary both case
		cast check collate collation column concurrently constraint create cross default deferrable desc distinct do
		else end except fetch for foreign freeze from full grant group having ilike in initially inner intersect into
		is isnull join lateral leading left like limit natural not notnull offset on only or order outer overlaps
		placing primary references returning right select similar some symmetric table tablesample then to trailing
		union unique using variadic verbose when where window with`)

	// valueWords are the reserved words that are expressions.
	valueWords = set(valueList)

	// connectives are not reserved, but an operand follows them.
	connectives = set(`between by escape over zone`)

	// suffixes may end a type or an interval, so they are no alias without AS.
	suffixes = set(`year quarter month week day hour minute second precision varying zone`)

	comparisons = set(`= == <> != < <= > >= like ilike between`)

	aggregates = set(`count sum avg min max every bool_and bool_or bit_and bit_or bit_xor any_value corr covar_pop
		covar_samp stddev stddev_pop stddev_samp variance var_pop var_samp mode percentile_cont percentile_disc
		rank dense_rank percent_rank cume_dist grouping xmlagg json_arrayagg json_objectagg`)

	// commonFunctions are built in, give one value and are not volatile. Only these
	// and the aggregates are the target of a slip, or are ever evaluated twice.
	commonFunctions = set(`abs age array_length array_to_string ascii btrim cardinality cast ceil ceiling char_length
		chr coalesce concat concat_ws date date_bin date_part date_trunc div exists exp extract floor format greatest
		initcap least left length ln log lower lpad ltrim make_date make_interval make_timestamp md5 mod now nullif
		position power regexp_replace repeat replace reverse right round rpad rtrim sign split_part sqrt starts_with
		string_to_array strpos substr substring timezone to_char to_date to_number to_timestamp translate trim trunc
		upper sin cos tan pow make_time array_agg string_agg json_agg jsonb_agg row_number lag lead ntile first_value last_value`)

	// typeSyntax looks like a call without being one.
	typeSyntax = set(`numeric decimal varchar char varying float timestamp filter row`)
)

func isAggregate(name string) bool {
	return aggregates[name] || strings.Contains(name, "_agg") || strings.HasPrefix(name, "regr_")
}
