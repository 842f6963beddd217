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

// hide takes out of the model's sight what the patterns match. The rules, which ask no model, still know it.
func (s *Schema) hide(patterns []Pattern) {
	s.hides = len(patterns) > 0
	matched := func(names ...string) bool {
		return slices.ContainsFunc(patterns, func(p Pattern) bool { return p.matches(names...) || p.matches(names[1:]...) })
	}
	gone := map[*column]bool{}
	for _, t := range s.tables {
		r := &t.relation
		for _, c := range t.columns {
			gone[c] = s.hides && (matched(r.Schema, r.Name) || matched(r.Schema, r.Name, c.bare))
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

// Conceals reports whether sql, which need not parse, has a name that is hidden wherever it occurs.
func (s *Schema) Conceals(sql string) bool {
	return s.hides && slices.ContainsFunc(sqltext.Lex(sql), func(t sqltext.Token) bool {
		name := t.Key()
		if t.Kind == sqltext.QuotedName {
			name = t.Value()
		}
		return s.Has(name) && !s.Shows(name)
	})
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
	return s.Admit(statement) == nil && s.Finds(statement)
}

// Finds reports whether the role may select from every table that the statement reads.
func (s *Schema) Finds(statement *sqltext.Statement) bool {
	return !slices.ContainsFunc(statement.Sources, func(source sqltext.Source) bool {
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
