package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"pgjury/internal/sqltext"
)

// A ref is something to look up: a name, or an object by its OID.
type ref struct {
	kind kind
	id   string
	name sqltext.Name
}

type kind string

const (
	named    kind = "name"
	function kind = "function"
	// A support function stands behind an operator, cast, domain or aggregate.
	// People seldom label those, and no query can avoid an implicit cast, so
	// one that is volatile is judged by its source.
	support       kind = "support"
	operator      kind = "operator"
	relation      kind = "relation"
	dataType      kind = "type"
	castsTo       kind = "casts to"       // users' casts from built-in types to this built-in type
	implicitCasts kind = "implicit casts" // those of such casts, to any type, that need no syntax

	anySchema    = "*"
	firstUserOID = 16384
)

func isBuiltin(id string) bool {
	oid, err := strconv.ParseUint(id, 10, 32)
	return err == nil && oid < firstUserOID
}

// facts are what the catalog says of one ref. A fact named after a kind lists OIDs that it uses.
type facts map[string][]string

func (f facts) one(name string) string { return strings.Join(f[name], "") }

func lookUp(ctx context.Context, db Querier, k kind, refs []ref) ([]facts, error) {
	found := make([]facts, len(refs))
	wanted := make([]map[string]any, len(refs))
	for i, r := range refs {
		found[i] = facts{}
		wanted[i] = map[string]any{"i": i, "id": cmp.Or(r.id, "0"),
			"kind": r.name.Kind, "schema": r.name.Schema, "name": r.name.Name, "args": r.name.Args}
	}
	arg, err := json.Marshal(wanted)
	if err != nil {
		return nil, err
	}
	rows, err := db.Query(ctx, queries[k], string(arg))
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		i, err := strconv.Atoi(row[0])
		if err != nil {
			return nil, fmt.Errorf("unexpected catalog row: %w", err)
		}
		found[i][row[1]] = append(found[i][row[1]], row[2])
	}
	return found, nil
}

var (
	bareOperator = regexp.MustCompile(` (=|<>|<=?|>=?|\+|\|\|) `)
	bareName     = regexp.MustCompile(`([\s(])(pg_\w+|json_to_recordset|unnest|format|format_type|current_schemas)\b`)
)

// forEach makes a query that gives (index, fact, value) rows for each wanted
// ref w. It qualifies every name and operator, since the client's search_path
// applies. OFFSET 0 keeps the planner to index lookups.
func forEach(factsOfW string) string {
	sql := `select w.i, f.* from json_to_recordset($1::json)
		w(i int, id pg_catalog.oid, kind pg_catalog.text, schema pg_catalog.name, name pg_catalog.name, args int),
		lateral (` + factsOfW + ` offset 0) f`
	sql = strings.NewReplacer("pg_catalog.", "\x00", "::", "::\x00", "USER_OID", fmt.Sprintf("'%d'", firstUserOID)).Replace(sql)
	sql = bareName.ReplaceAllString(sql, "$1\x00$2")
	sql = bareOperator.ReplaceAllString(sql, " operator(\x00$1) ")
	return strings.ReplaceAll(sql, "\x00", "pg_catalog.")
}

var queries = map[kind]string{
	named:         forEach(nameFacts),
	function:      forEach(functionFacts),
	support:       forEach(functionFacts),
	operator:      forEach(operatorFacts),
	relation:      forEach(relationFacts),
	dataType:      forEach(typeFacts),
	castsTo:       forEach(builtinCastFacts + `casttarget = any(array(select unnest(array[oid, typarray]) from pg_type where oid = w.id))`),
	implicitCasts: forEach(builtinCastFacts + `castcontext <> 'e'`),
}

// ownComparison holds for an operator that only values of its own type can
// select. It is judged with that type, rather than wherever its name appears.
const ownComparison = `(oprleft = oprright and oprleft >= USER_OID and oprname = any('{=,<>,<,<=,>,>=}')
	and exists (select from pg_type t where t.oid = oprleft and typtype <> 'd' and typcategory <> 'S' and typcategory <> 'A')
	and not exists (select from pg_cast where casttarget = oprleft and castcontext = 'i'))`

// A name stands for every object that it could resolve to. A call or a field
// may also be a cast to the type of that name.
const nameFacts = `
select fact, id::text from (
	select 'relation', oid, relnamespace from pg_class where w.kind = 'relation' and relname = w.name
	union all
	select 'operator', oid, oprnamespace from pg_operator
	where w.kind = 'operator' and oprname = w.name and oid >= USER_OID and not ` + ownComparison + `
	union all
	select case when oid >= USER_OID then 'type' else 'casts to' end, oid, typnamespace from pg_type t
	where typname = w.name and (w.kind = 'type' or (w.args = 1 or w.args < 0) and typtype <> 'c')
		and (oid >= USER_OID or exists (select from pg_cast c where c.oid >= USER_OID and (casttarget = t.oid or casttarget = t.typarray)))
	union all
	select 'function', oid, pronamespace from pg_proc
	where w.kind = any('{function,row field,value field}') and proname = w.name
		and (provolatile <> 'i' or oid >= USER_OID) and prokind <> 'p'
		and (w.args < 0 or pronargs <= (w.args + pronargdefaults) and (w.args <= pronargs or provariadic <> '0'))
		and (w.kind <> 'row field'
			or exists (select from pg_type t where t.oid = proargtypes[0] and typtype = any('{c,d,p}'))
			or provariadic <> '0'
			or exists (select from pg_cast c where c.oid >= USER_OID and casttarget = proargtypes[0] and castcontext = 'i'))
) candidate(fact, id, namespace)
where w.schema = '` + anySchema + `' or exists (select from pg_namespace n where n.oid = namespace and (nspname = w.schema
	or w.schema = '' and nspname = any(current_schemas(true)) or w.schema = 'pg_temp' and n.oid = pg_my_temp_schema()))`

const functionFacts = `
select f.* from pg_proc p, lateral (
	values ('label', format('function %I', proname)), ('name', proname::text), ('volatility', provolatile::text),
		('language', (select lanname::text from pg_language l where l.oid = prolang)),
		('settings', proconfig::text), ('source', prosrc), ('tree', prosqlbody::text), ('tree', proargdefaults::text)
	union all
	select 'type', unnest(coalesce(proallargtypes, proargtypes::oid[]) || prorettype)::text
	union all
	select 'support', unnest(array[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn,
		aggmtransfn, aggminvtransfn, aggmfinalfn])::oid::text from pg_aggregate where aggfnoid::oid = p.oid
	union all
	select 'operator', aggsortop::text from pg_aggregate where aggfnoid::oid = p.oid
	union all -- a built-in function under another name
	select 'function', b.oid::text from pg_proc b
	where p.oid >= USER_OID and p.prolang = '12' and p.prokind = 'f' and b.oid < USER_OID and b.prosrc = p.prosrc
) f where p.oid = w.id`

// The planner may put an operator's commutator or negator in its place.
const operatorFacts = `
select f.* from pg_operator o, lateral (
	values ('label', format('operator %s', oprname)), ('support', oprcode::oid::text),
		('operator', oprcom::text), ('operator', oprnegate::text), ('type', oprleft::text), ('type', oprright::text)
) f where o.oid = w.id`

// The system's own views call volatile functions, but only to read.
const relationFacts = `
select f.* from pg_class c, lateral (
	values ('label', format(case when relkind = 'v' then 'view %s' else 'table %s' end, c.oid::regclass)),
		('filtered', (relkind = any('{v,f}') or relrowsecurity or relpersistence = 't')::text)
	union all
	select 'tree', ev_action::text from pg_rewrite
	where relkind = 'v' and c.oid >= USER_OID and ev_class = c.oid and ev_type = '1'
	union all
	select 'type', atttypid::text from pg_attribute where attrelid = c.oid and atttypid >= USER_OID
	union all
	select 'type', reltype::text
	where exists (select from pg_cast where castsource = reltype) or exists (select from pg_operator where oprname = any('{=,<>,<,<=,>,>=}') and oprleft = reltype)
	union all
	select 'relation', k.oid::text from pg_inherits join pg_class k on k.oid = inhrelid
	where inhparent = c.oid and (k.relhassubclass or k.relkind = 'f' or k.relpersistence = 't')
) f where c.oid = w.id`

// A type is judged whole, since the text does not show where the server
// coerces, compares or sorts a value.
const typeFacts = `
select f.* from pg_type t, lateral (
	values ('label', format('type %s', format_type(t.oid, null))),
		('type', typbasetype::text), ('type', typelem::text), ('type', typarray::text)
	union all
	select 'check', conbin::text from pg_constraint where contypid = t.oid
	union all
	select 'type', atttypid::text from pg_attribute where attrelid = typrelid and atttypid >= USER_OID
	union all
	select 'type', unnest(array[rngtypid, rngsubtype, rngmultitypid])::text from pg_range where rngtypid = t.oid or rngmultitypid = t.oid
	union all
	select 'support', castfunc::text from pg_cast where castsource = t.oid or casttarget = t.oid
	union all
	select 'operator', oid::text from pg_operator where oprleft = t.oid and ` + ownComparison + `
	union all -- btree and hash
	select 'support', amproc::oid::text from pg_opclass join pg_amproc on amprocfamily = opcfamily
	where opcintype = t.oid and opcmethod = any('{403,405}')
) f where t.oid = w.id`

const builtinCastFacts = `
select f.* from pg_cast c, lateral (values ('support', castfunc::text)) f
where c.oid >= USER_OID and castsource < USER_OID and casttarget < USER_OID and `
