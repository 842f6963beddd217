package sqltext

import (
	"cmp"
	"slices"
	"strings"
)

// A Kind says what sort of object a Name may stand for.
type Kind string

// The kinds of name. Both kinds of field may turn out to be a function call.
const (
	Relation   Kind = "relation"
	Function   Kind = "function"
	Operator   Kind = "operator"
	Type       Kind = "type"
	RowField   Kind = "row field"   // t.f, where t is a row
	ValueField Kind = "value field" // (x).f, where x may have any type
)

// AnyArgs is the Args of a call whose arguments were not counted.
const AnyArgs = -1

// A Name is an unresolved mention of a database object.
type Name struct {
	Kind   Kind
	Schema string // empty if unqualified
	Name   string
	Args   int // of a function or field
}

// comparisons are the operators that BETWEEN stands for.
var comparisons = []string{"<", "<=", ">", ">="}

func (s *Statement) read(stmt node) {
	query := stmt.child("SelectStmt")
	s.Write, s.Ordered = query == nil, query["sortClause"] != nil
	scalars := map[string]bool{} // aliases of functions in FROM, which need not be rows
	var columns [][]string
	walk(stmt, func(key string, n node) {
		s.noteColumns(key, n)
		switch key {
		case "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt", "intoClause":
			s.Write = true
		case "LockingClause":
			s.Locks = true
		case "RangeFunction":
			scalars[n.child("alias").text("aliasname")] = true
		case "ColumnRef":
			columns = append(columns, parts(n.list("fields")))
		default:
			s.Names = append(s.Names, mentions(key, n)...)
		}
	})
	for _, path := range columns {
		if last := len(path) - 1; last > 0 {
			field := Name{Kind: RowField, Name: path[last], Args: 1}
			if scalars[""] || scalars[path[last-1]] {
				field.Kind = ValueField
			}
			s.Names = append(s.Names, field)
		}
	}
	s.Names = distinct(s.Names)
}

func (s *Statement) noteColumns(key string, n node) {
	switch key {
	case "RangeVar", "relation":
		alias := n.child("alias")
		s.Sources = append(s.Sources, Source{n.text("schemaname"), n.text("relname"), cmp.Or(alias.text("aliasname"), n.text("relname")), alias["colnames"] != nil})
	case "CommonTableExpr":
		s.With = append(s.With, n.text("ctename"))
	case "ColumnRef":
		path := parts(n.list("fields"))
		if len(path) < len(n.list("fields")) {
			path = append(path, "*")
		}
		s.Columns = append(s.Columns, path)
	case "JoinExpr":
		s.JoinsBlindly = s.JoinsBlindly || n["isNatural"] != nil || n["alias"] != nil
		for _, name := range parts(n.list("usingClause")) {
			s.Columns = append(s.Columns, []string{name})
		}
	}
}

// callsOnOlderServers returns what is syntax to our parser, such as
// JSON_VALUE(…), but a call of a user's function before PostgreSQL 17.
func (ts Tokens) callsOnOlderServers() []Name {
	var names []Name
	for i, t := range ts {
		if t.Kind == Word && ts.Is(i+1, "(") && (strings.HasPrefix(t.Key(), "json") || t.Key() == "merge_action") {
			names = append(names, each(Function, AnyArgs, t.Key())...)
		}
	}
	return names
}

// mentions returns the names that one node spells or implies.
func mentions(key string, n node) []Name {
	switch key {
	case "RangeVar":
		return []Name{{Kind: Relation, Schema: n.text("schemaname"), Name: n.text("relname")}}
	case "FuncCall":
		args := len(n.list("args"))
		if n["agg_within_group"] != nil {
			args = AnyArgs
		}
		return qualified(Function, n.list("funcname"), args)
	case "SQLValueFunction":
		return []Name{{Kind: Function, Schema: "pg_catalog", Name: strings.ToLower(strings.TrimPrefix(n.text("op"), "SVFOP_"))}}
	case "A_Indirection":
		return each(ValueField, 1, parts(n.list("indirection"))...)
	case "typeName", "TypeName":
		return qualified(Type, n.list("names"), 0)
	case "A_Expr":
		if strings.Contains(n.text("kind"), "BETWEEN") {
			return each(Operator, 0, comparisons...)
		}
		return qualified(Operator, n.list("name"), 0)
	case "SortBy":
		return qualified(Operator, n.list("useOp"), 0)
	case "SubLink":
		return append(qualified(Operator, n.list("operName"), 0), each(Operator, 0, "=")...)
	case "CaseExpr", "JoinExpr":
		return each(Operator, 0, "=")
	case "cycle_clause":
		return each(Operator, 0, "=", "<>")
	}
	return nil
}

// parts returns the identifiers in a dotted name.
func parts(list []any) []string {
	var path []string
	for _, item := range list {
		if s := asNode(item).child("String"); s != nil {
			path = append(path, s.text("sval"))
		}
	}
	return path
}

func qualified(kind Kind, list []any, args int) []Name {
	path := append([]string{""}, parts(list)...)
	if len(path) == 1 {
		return nil
	}
	return []Name{{kind, path[len(path)-2], path[len(path)-1], args}}
}

func each(kind Kind, args int, names ...string) []Name {
	all := make([]Name, len(names))
	for i, name := range names {
		all[i] = Name{Kind: kind, Name: name, Args: args}
	}
	return all
}

func distinct(names []Name) []Name {
	slices.SortFunc(names, func(a, b Name) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name), a.Args-b.Args)
	})
	return slices.Compact(names)
}
