package catalog

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"pgjury/internal/sqltext"
)

// A Pattern names tables or columns, as [schema.]table[.column] in any letter case, with * for any text.
type Pattern []string

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) error {
	*p = strings.Split(strings.ToLower(strings.ReplaceAll(strings.TrimSpace(string(text)), `"`, "")), ".")
	if _, err := path.Match(strings.Join(*p, "."), ""); err != nil || len(*p) > 3 || slices.Contains(*p, "") {
		return fmt.Errorf("%q is not [schema.]table[.column]", text)
	}
	return nil
}

func (p Pattern) matches(names ...string) bool {
	return slices.EqualFunc(p, names, func(pattern, name string) bool {
		name = strings.ToLower(name)
		matched, _ := path.Match(pattern, strings.ReplaceAll(name, "/", " "))
		return matched || pattern == name
	})
}

// ancestorsSQL lists the tables that each inherits from, whose rows it holds.
var ancestorsSQL = qualify(`
WITH RECURSIVE line(child, ancestor) AS (
  SELECT inhrelid, inhparent FROM @pg_inherits UNION SELECT child, inhparent FROM line JOIN @pg_inherits ON inhrelid = ancestor)
SELECT child, nspname, relname FROM line JOIN @pg_class c ON c.oid = ancestor JOIN @pg_namespace n ON n.oid = relnamespace`)

// hide takes out of the model's sight what the patterns match. The rules, which ask no model, still know it.
func (s *Schema) hide(patterns []Pattern, ancestors map[string][][2]string) {
	s.Hidden, s.hides = make([]int, len(patterns)), len(patterns) > 0
	hidden := func(t *table, c *column) (found bool) {
		for i, p := range patterns {
			if slices.ContainsFunc(append(ancestors[t.oid], [2]string{t.relation.Schema, t.relation.Name}), func(n [2]string) bool {
				return p.matches(n[1]) || p.matches(n[0], n[1]) || p.matches(n[1], c.bare) || p.matches(n[0], n[1], c.bare)
			}) {
				s.Hidden[i]++
				found = true
			}
		}
		return found
	}
	gone := map[*column]bool{}
	for _, t := range s.tables {
		r := &t.relation
		for _, c := range t.columns {
			gone[c] = hidden(t, c)
		}
		all := len(t.columns)
		t.columns = slices.DeleteFunc(t.columns, func(c *column) bool { return gone[c] })
		if t.restricted = len(t.columns) < all; !t.restricted || len(t.columns) > 0 {
			r.table = t
		}
	}
	s.tables = slices.DeleteFunc(s.tables, func(t *table) bool { return t.relation.table == nil })
	for _, t := range s.tables {
		t.keys = slices.DeleteFunc(t.keys, func(k key) bool {
			return slices.ContainsFunc(slices.Concat(k.columns, k.targetColumns), func(c *column) bool { return gone[c] })
		})
		s.shown[t.relation.Schema], s.shown[t.relation.Name] = true, true
		for _, c := range t.columns {
			s.shown[c.bare] = true
		}
	}
}

// Shows is like Has, for the names that a model may know.
func (s *Schema) Shows(name string) bool { return s.shown[name] }

// Conceals reports whether sql, which need not parse, names a hidden table, or a table and a hidden column of it.
func (s *Schema) Conceals(sql string) bool {
	if !s.hides {
		return false
	}
	ts, named := sqltext.Lex(sql), map[string]bool{}
	for i, t := range ts {
		named[t.Name()] = named[t.Name()] || !ts.Is(i+1, "(")
	}
	for name, isName := range named {
		if isName && slices.ContainsFunc(s.byName[name], func(r *Relation) bool {
			if r.table == nil {
				return !s.Shows(name)
			}
			return slices.ContainsFunc(r.Columns, func(c Column) bool { return named[c.Name] && !c.Hidden && whole(r.table).typed(c.Name) == "" })
		}) {
			return true
		}
	}
	return false
}

// Admit returns an error, which a model may see, if its statement could read what is hidden.
func (s *Schema) Admit(statement *sqltext.Statement) error {
	if !s.hides {
		return nil
	}
	for _, source := range statement.Sources {
		r := s.resolve(source.Schema, source.Name)
		// The system's own tables name what is hidden, and pg_stats has its values.
		unlisted := source.Schema != "" || strings.HasPrefix(source.Name, "pg_") || slices.Contains(s.unlisted, source.Name)
		switch {
		case r == nil && unlisted, r != nil && r.table == nil:
			return fmt.Errorf("relation %q does not exist", source.Name)
		case r != nil && r.table.restricted:
			if err := r.table.admit(source, statement); err != nil {
				return err
			}
		}
	}
	return nil
}

// Knows reports whether a model is shown every table that the statement reads.
func (s *Schema) Knows(statement *sqltext.Statement) bool {
	return s.Admit(statement) == nil && !slices.ContainsFunc(statement.Sources, func(source sqltext.Source) bool {
		return s.resolve(source.Schema, source.Name) == nil && !slices.Contains(statement.With, source.Name)
	})
}

func (s *Schema) resolve(schema, name string) *Relation {
	for _, r := range s.byName[name] {
		if r.Schema == schema || schema == "" && r.Visible {
			return r
		}
	}
	return nil
}

// admit accepts only mentions of t's columns that name one which is shown.
func (t *table) admit(source sqltext.Source, statement *sqltext.Statement) error {
	nameEach := fmt.Errorf("name each column of %s that you need, with no *, NATURAL or list of column aliases", t.name)
	if source.Renames || statement.JoinsBlindly {
		return nameEach
	}
	for _, ref := range statement.Columns {
		name := ref[len(ref)-1]
		bare := len(ref) == 1
		switch {
		case !bare && ref[len(ref)-2] != source.Alias, whole(t).typed(name) != "":
		case name == "*", bare && name == source.Alias:
			return nameEach
		case !bare, slices.ContainsFunc(t.relation.Columns, func(c Column) bool { return c.Name == name }):
			return fmt.Errorf("column %q does not exist", name)
		}
	}
	return nil
}
