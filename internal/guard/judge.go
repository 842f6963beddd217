package guard

import (
	"regexp"
	"strings"

	"pgjury/internal/sqltext"
)

// An object is the verdict on one ref, apart from what it uses.
type object struct {
	label    string // such as "view sales"
	fault    string // why it is refused, if it is
	filtered bool
	uses     []ref
}

func oneOf(patterns string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(strings.Fields(patterns), "|") + `)$`)
}

// These lists apply to built-in and C functions, never to a user's namesake.
var (
	// harmless functions are volatile but leave nothing behind.
	harmless = oneOf(`random random_normal array_sample array_shuffle clock_timestamp timeofday
		gen_random_uuid uuidv[47] uuid_generate_v(1|1mc|4) pg_sleep(_for|_until)?
		pg_(relation|total_relation|table|indexes|database|tablespace)_size pg_partition_(tree|ancestors)
		pg_is_in_recovery pg_blocking_pids pg_lock_status pg_sequence_last_value pg_current_wal_lsn
		pg_last_wal_(receive|replay)_lsn pg_last_xact_replay_timestamp pg_stat_statements(_info)?`)
	// runsByName functions run SQL, read relations or check types that a string names.
	runsByName = oneOf(`\w+_to_xml\w* ts_stat crosstab\d? connectby xpath_table
		pg_input_(is_valid|error_info) (domain|record|array|range|multirange)_in`)
	assignsXID = oneOf(`txid_current pg_current_xact_id`)
	perSession = oneOf(`(pg|inet|current|txid)_\w+ session_user system_user`)
)

func judge(r ref, f facts) *object {
	o := &object{label: f.one("label"), filtered: f.one("filtered") == "true"}
	for _, k := range []kind{function, support, operator, relation, dataType, castsTo} {
		for _, id := range f[string(k)] {
			o.use(k, id)
		}
	}
	for _, tree := range f["tree"] {
		o.readTree(tree, function)
	}
	for _, tree := range f["check"] {
		o.readTree(tree, support)
	}
	if f.one("language") != "" {
		o.judgeFunction(r, f)
	}
	return o
}

func (o *object) use(k kind, id string) {
	// Built-in types and operators run only built-in code that has no effects.
	if id != "0" && (k != dataType && k != operator || !isBuiltin(id)) {
		o.uses = append(o.uses, ref{kind: k, id: id})
	}
}

func (o *object) judgeFunction(r ref, f facts) {
	name, language, volatility := f.one("name"), f.one("language"), f.one("volatility")
	const volatile = "is volatile, so it may have side effects"
	switch {
	case isBuiltin(r.id) || language == "c" || language == "internal":
		o.filtered = volatility != "i" && (!isBuiltin(r.id) || perSession.MatchString(name)) && !harmless.MatchString(name)
		switch {
		case runsByName.MatchString(name):
			o.fault = "runs SQL that cannot be checked"
		case assignsXID.MatchString(name):
			o.fault = "assigns a transaction ID"
		case volatility == "v" && !harmless.MatchString(name):
			o.fault = volatile
		}
	case volatility == "v" && r.kind != support:
		o.fault = volatile
	case strings.Contains(f.one("settings"), "standard_conforming_strings"):
		o.fault = "changes how quotes are read, so it cannot be checked"
	case language == "sql" || language == "plpgsql":
		o.filtered = true
		o.readBody(f.one("source"))
	default:
		o.fault = "is written in " + language + ", a language that cannot be checked"
	}
}

const writes = "writes or locks rows"

func (o *object) readBody(source string) {
	body := sqltext.ReadBody(source)
	if body.Write {
		o.fault = writes
	} else if body.Dynamic {
		o.fault = "builds SQL at run time, so it cannot be checked"
	}
	for _, name := range body.Names {
		if name.Schema == "" {
			name.Schema = anySchema // this function or its caller may SET search_path
		}
		o.uses = append(o.uses, ref{kind: named, name: name})
	}
}

// readTree reads a pg_node_tree, in which the server has resolved every name
// and spelled out every cast. pg_depend would leave out the built-in functions.
func (o *object) readTree(tree string, calls kind) {
	field := ""
	for word := range strings.FieldsSeq(tree) {
		value := strings.TrimRight(word, ")}")
		isOID := value != "" && strings.Trim(value, "0123456789") == ""
		switch {
		case field == ":opnos" && (isOID || word == "(o"):
			if isOID {
				o.use(operator, value)
			}
			continue
		case word == "({ROWMARKCLAUSE", field == ":commandType" && isOID && value != "1":
			o.fault = writes
		case !isOID:
		case field == ":funcid", field == ":aggfnoid", field == ":winfnoid":
			o.use(calls, value)
		case field == ":opno", field == ":eqop", field == ":sortop":
			o.use(operator, value)
		case field == ":relid":
			o.use(relation, value)
		case typeFields[field]:
			o.use(dataType, value)
		}
		field = word
	}
}

var typeFields = map[string]bool{":resulttype": true, ":consttype": true, ":row_typeid": true, ":typid": true, ":vartype": true}
