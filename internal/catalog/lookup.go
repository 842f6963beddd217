package catalog

import "slices"

// A Relation is a table or view of which the role may select some column.
// Names are unquoted and in their exact case. Callers must not change it.
type Relation struct {
	Schema, Name string
	Visible      bool // its bare name finds it on the search_path
	Columns      []Column
	Unique       [][]string // sets of columns that are never NULL and identify a row
	Links        []*Link    // from it or to it

	table *table // nil if it is hidden from the model
}

// A Column has the short name of its type, such as "int" or "varchar". That of
// a domain is its base type's.
type Column struct {
	Name, Type string
	Hidden     bool // the role may not select it; it then has no Type
}

// lookup holds the names of a Schema as the server resolves them.
type lookup struct {
	database  string
	schemas   map[string]bool
	functions map[string]bool // true if it is a plain function and not volatile
	relations []*Relation
	byName    map[string][]*Relation
	unlisted  []string
	types     map[string]string // by column name; "" where they disagree
}

// Database is the name of the current database.
func (l *lookup) Database() string { return l.database }

// HasSchema reports whether there is such a schema, whether or not the role may use it.
func (l *lookup) HasSchema(name string) bool { return l.schemas[name] }

// HasFunction reports whether a user or an extension has made a function of
// that name on the search_path.
func (l *lookup) HasFunction(name string) bool { _, ok := l.functions[name]; return ok }

// PureFunction reports whether HasFunction(name) and each function of that
// name gives one value for one row, without being volatile.
func (l *lookup) PureFunction(name string) bool { return l.functions[name] }

// PureFunctions lists the names for which PureFunction holds, in any order.
func (l *lookup) PureFunctions() (names []string) {
	for name, pure := range l.functions {
		if pure {
			names = append(names, name)
		}
	}
	return names
}

// Relations lists every relation, the visible ones first.
func (l *lookup) Relations() []*Relation { return l.relations }

// Named lists the relations of that name in any schema.
func (l *lookup) Named(name string) []*Relation { return l.byName[name] }

// Unlisted names the tables and views on the search_path that Relations leaves
// out, such as partitions and those that the role may not read.
func (l *lookup) Unlisted() []string { return l.unlisted }

// HasColumn reports whether the role may select such a column of any relation.
func (l *lookup) HasColumn(name string) bool { _, ok := l.types[name]; return ok }

// TypeOf returns the type of the columns of that name if they all agree, or else "".
func (l *lookup) TypeOf(column string) string { return l.types[column] }

var namesSQL = qualify(`
          SELECT 'database', @current_database(), true
UNION ALL SELECT 'schema', nspname, true FROM @pg_namespace
UNION ALL SELECT 'relation', relname, true FROM @pg_class
  WHERE oid >= '16384' AND relkind = ANY ('{r,p,v,m,f}') AND @pg_table_is_visible(oid)
UNION ALL SELECT 'function', proname, @bool_and(provolatile <> 'v' AND prokind = 'f' AND NOT proretset) FROM @pg_proc
  WHERE oid >= '16384' AND @pg_function_is_visible(oid) GROUP BY proname`)

// A key may have duplicates while it is deferred, where it is NULL, and among
// the tables that inherit from its own.
var uniqueSQL = qualify(`
SELECT conrelid, @array_to_string(conkey, ' ') FROM @pg_constraint JOIN @pg_class c ON c.oid = conrelid
WHERE conrelid >= '16384' AND contype = ANY ('{p,u}') AND NOT condeferrable AND (relkind = 'p' OR NOT relhassubclass)
  AND NOT EXISTS (SELECT FROM @pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey) AND NOT attnotnull)
ORDER BY contype, conname`)

func newLookup() lookup {
	return lookup{
		schemas: map[string]bool{}, functions: map[string]bool{},
		byName: map[string][]*Relation{}, types: map[string]string{},
	}
}

func (l *lookup) addName(row []string) {
	switch row[0] {
	case "database":
		l.database = row[1]
	case "schema":
		l.schemas[row[1]] = true
	case "relation":
		if !slices.ContainsFunc(l.byName[row[1]], func(r *Relation) bool { return r.Visible }) {
			l.unlisted = append(l.unlisted, row[1])
		}
	case "function":
		l.functions[row[1]] = row[2] == "t"
	}
}

func (l *lookup) addRelation(r *Relation) {
	l.relations = append(l.relations, r)
	l.byName[r.Name] = append(l.byName[r.Name], r)
}

func (l *lookup) addType(c Column) {
	if typ, seen := l.types[c.Name]; seen && typ != c.Type {
		c.Type = ""
	}
	l.types[c.Name] = c.Type
}

func (l *loader) addUnique(row []string) {
	columns := l.columns(row[0], row[1])
	if slices.Contains(columns, nil) {
		return
	}
	r := &l.byOID[row[0]].relation
	r.Unique = append(r.Unique, bareNames(columns))
}
