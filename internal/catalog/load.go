package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"pgjury/internal/words"
)

// DefaultBudget is the Budget of Options that name none.
const DefaultBudget = 3000

// Options say what a model is shown.
type Options struct {
	Budget int // the approximate size of Description.Schema, in tokens
	Hide   []Pattern
}

// Schema is what one role may select under one search_path. It is safe for
// concurrent use, on any connection with the same Version.
type Schema struct {
	Hidden []int // the columns that each pattern of Options.Hide matches

	lookup
	tables       []*table // that are not hidden
	names, shown map[string]bool
	hides        bool
	index        func() *words.Index[*table]

	budget             int
	tokens, bareTokens int          // of all tables without examples, and without comments too
	keptBytes          atomic.Int64 // of sampled values
}

type table struct {
	oid, kind  string // as in pg_class
	name       string // as the model must type it
	path       string // always qualified
	comment    string
	columns    []*column
	keys       []key
	relation   Relation
	number     int  // its place in the schema
	restricted bool // some of its columns are hidden

	sample atomic.Pointer[sample] // nil until read
}

type column struct {
	name, typ, comment string
	bare               string   // the name without quotes
	labels             []string // of an enum
	inKey, indexed     bool
}

// key is a foreign key or, with no target, a primary key.
type key struct {
	columns, targetColumns []*column
	target                 *table
}

// Has reports whether name, unquoted and in its exact case, is the name of a
// table, column or schema in s.
func (s *Schema) Has(name string) bool { return s.names[name] }

// Names returns Has in a form that does not keep all of s alive.
func (s *Schema) Names() func(name string) bool {
	names := s.names
	return func(name string) bool { return names[name] }
}

// A partition is listed only for a role that cannot read it through its root.
var tablesSQL = qualify(`
SELECT c.oid, relkind, nspname, relname, @quote_ident(nspname), @quote_ident(relname), @pg_table_is_visible(c.oid)
FROM @pg_class c JOIN @pg_namespace n ON n.oid = relnamespace
WHERE c.oid >= '16384' AND relkind = ANY ('{r,p,v,m,f}')
  AND (n.oid = @pg_my_temp_schema() OR nspname !~ '^(pg_|information_schema$)')
  AND @has_schema_privilege(n.oid, 'USAGE') AND @has_any_column_privilege(c.oid, 'SELECT')
  AND NOT (relispartition AND @has_any_column_privilege(@pg_partition_root(c.oid), 'SELECT'))
  AND NOT (c.oid = ANY (SELECT objid FROM @pg_depend
    WHERE refclassid = '@pg_extension'::@regclass::@oid AND classid = '@pg_class'::@regclass::@oid AND deptype = 'e'))
ORDER BY 7 DESC, nspname, relname`)

var columnsSQL = qualify(`
SELECT attrelid, attnum, attname, @quote_ident(attname), @format_type(atttypid, NULL),
  @has_column_privilege(attrelid, attnum, 'SELECT')
FROM @pg_attribute
WHERE attrelid = ANY ($1::@oid[]) AND attnum > 0::@int2 AND NOT attisdropped
ORDER BY attrelid, attnum`)

var commentsSQL = qualify(`
SELECT objoid, objsubid, @left(description, 1000) FROM @pg_description
WHERE objoid >= '16384' AND classoid = '@pg_class'::@regclass::@oid`)

var domainsSQL = qualify(`
SELECT @format_type(oid, NULL), @format_type(typbasetype, NULL) FROM @pg_type WHERE oid >= '16384' AND typtype = 'd'`)

var enumsSQL = qualify(`SELECT @format_type(enumtypid, NULL), enumlabel FROM @pg_enum ORDER BY enumsortorder`)

var keysSQL = qualify(`
SELECT conrelid, @array_to_string(conkey, ' '), confrelid, @array_to_string(confkey, ' ') FROM @pg_constraint
WHERE conrelid >= '16384' AND contype = ANY ('{p,f}') ORDER BY contype DESC, conname`)

// An index finds a value if it is a B-tree that leads with a text column in its own order, and has all rows.
var indexesSQL = qualify(`
SELECT indrelid, attnum FROM @pg_index
  JOIN @pg_attribute ON attrelid = indrelid AND attnum = indkey[0] AND attcollation = indcollation[0]
  JOIN @pg_opclass o ON o.oid = indclass[0] AND opcname = 'text_ops' AND opcmethod = '403'
  JOIN @pg_class c ON c.oid = indrelid AND (relkind = 'p' OR NOT relhassubclass)
WHERE indrelid >= '16384' AND indisvalid AND indpred IS NULL`)

// Load reads the tables, views and columns that db's role may select. It reads
// no table's rows and waits for no table's lock.
func Load(ctx context.Context, db Querier, options Options) (*Schema, error) {
	l := loader{
		Schema: &Schema{budget: cmp.Or(options.Budget, DefaultBudget), lookup: newLookup(), names: map[string]bool{}, shown: map[string]bool{}},
		byOID:  map[string]*table{}, byNumber: map[[2]string]*column{},
		baseTypes: map[string]string{}, labels: map[string][]string{},
	}
	var err error
	each := func(add func(row []string), sql string, args ...string) {
		var rows [][]string
		if err == nil {
			rows, err = db.Query(ctx, sql, args...)
		}
		for _, row := range rows {
			add(row)
		}
	}
	each(func(row []string) { l.baseTypes[row[0]] = row[1] }, domainsSQL)
	each(func(row []string) { l.labels[row[0]] = append(l.labels[row[0]], row[1]) }, enumsSQL)
	each(l.addTable, tablesSQL)
	each(l.addColumn, columnsSQL, "{"+join(l.tables, ",", func(t *table) string { return t.oid })+"}")
	each(l.addComment, commentsSQL)
	each(l.addKey, keysSQL)
	each(l.addUnique, uniqueSQL)
	each(l.addIndex, indexesSQL)
	each(l.addName, namesSQL)
	ancestors := map[string][][2]string{}
	if len(options.Hide) > 0 {
		each(func(row []string) { ancestors[row[0]] = append(ancestors[row[0]], [2]string{row[1], row[2]}) }, ancestorsSQL)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	l.hide(options.Hide, ancestors)
	addLinks(l.tables)
	for i, t := range l.tables {
		if t.number = i; l.bareTokens <= l.budget { // beyond it, the size does not matter
			l.tokens, l.bareTokens = l.tokens+tokens(whole(t).render(noExamples)), l.bareTokens+tokens(whole(t).render(noComments))
		}
	}
	l.index = sync.OnceValue(l.buildIndex)
	return l.Schema, nil
}

// loader builds a Schema from catalog rows. Rows about hidden objects, or about
// objects made between two of its queries, find no entry and are dropped.
type loader struct {
	*Schema
	byOID     map[string]*table
	byNumber  map[[2]string]*column // table oid, attnum
	baseTypes map[string]string
	labels    map[string][]string
}

func (l *loader) addTable(row []string) {
	t := &table{oid: row[0], kind: row[1], name: escapeBreaks(row[5])}
	t.path = escapeBreaks(row[4]) + "." + t.name
	if row[6] != "t" {
		t.name = t.path
	}
	l.names[row[2]], l.names[row[3]] = true, true
	t.relation = Relation{Schema: row[2], Name: row[3], Visible: row[6] == "t"}
	l.addRelation(&t.relation)
	l.byOID[t.oid] = t
	l.tables = append(l.tables, t)
}

var shortTypes = map[string]string{
	"integer": "int", "boolean": "bool", "character varying": "varchar", "character": "bpchar",
	"double precision": "float8", "bit varying": "varbit",
	"timestamp without time zone": "timestamp", "timestamp with time zone": "timestamptz",
	"time without time zone": "time", "time with time zone": "timetz",
}

func (l *loader) addColumn(row []string) {
	t := l.byOID[row[0]]
	if row[5] != "t" {
		t.relation.Columns = append(t.relation.Columns, Column{Name: row[2], Hidden: true})
		return
	}
	typ, brackets := row[4], ""
	for {
		if element, isArray := strings.CutSuffix(typ, "[]"); isArray {
			typ, brackets = element, "[]"
		}
		if l.baseTypes[typ] == "" {
			break
		}
		typ = l.baseTypes[typ]
	}
	c := &column{name: escapeBreaks(row[3]), bare: row[2], typ: oneLine(cmp.Or(shortTypes[typ], typ)) + brackets, labels: l.labels[typ]}
	t.columns = append(t.columns, c)
	t.relation.Columns = append(t.relation.Columns, Column{Name: c.bare, Type: c.typ})
	l.addType(Column{Name: c.bare, Type: c.typ})
	l.names[row[2]] = true
	l.byNumber[[2]string{row[0], row[1]}] = c
}

func (l *loader) addComment(row []string) {
	if c := l.byNumber[[2]string{row[0], row[1]}]; c != nil {
		c.comment = shorten(row[2])
	} else if t := l.byOID[row[0]]; t != nil && row[1] == "0" {
		t.comment = shorten(row[2])
	}
}

func (l *loader) addKey(row []string) {
	k := key{columns: l.columns(row[0], row[1]), target: l.byOID[row[2]], targetColumns: l.columns(row[2], row[3])}
	used := slices.Concat(k.columns, k.targetColumns)
	if slices.Contains(used, nil) {
		return
	}
	for _, c := range used {
		c.inKey = true
	}
	t := l.byOID[row[0]]
	t.keys = append(t.keys, k)
}

func (l *loader) addIndex(row []string) {
	if c := l.byNumber[[2]string{row[0], row[1]}]; c != nil {
		c.indexed = true
	}
}

// columns looks up attribute numbers, giving nil for each hidden column.
func (l *loader) columns(oid, numbers string) (columns []*column) {
	for number := range strings.FieldsSeq(numbers) {
		columns = append(columns, l.byNumber[[2]string{oid, number}])
	}
	return columns
}
