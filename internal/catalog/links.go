package catalog

import (
	"slices"
	"strings"

	"pgjury/internal/words"
)

// A Link says how two relations join: Columns of Child equal Targets of Parent.
// It is a foreign key, or else is implied by the name of a column.
type Link struct {
	Child, Parent    *Relation
	Columns, Targets []string
	ToOne            bool // no two rows of Parent have the same Targets
}

// Other returns the end of l that is not r.
func (l *Link) Other(r *Relation) *Relation {
	if l.Child == r {
		return l.Parent
	}
	return l.Child
}

func link(child, parent *table, columns, targets []*column, toOne bool) {
	l := &Link{Child: &child.relation, Parent: &parent.relation, Columns: bareNames(columns), Targets: bareNames(targets), ToOne: toOne}
	repeated := slices.ContainsFunc(l.Child.Links, func(o *Link) bool { return o.Parent == l.Parent && slices.Equal(o.Columns, l.Columns) })
	if child != parent && !repeated {
		for _, c := range slices.Concat(columns, targets) {
			c.inKey = true
		}
		l.Child.Links, l.Parent.Links = append(l.Child.Links, l), append(l.Parent.Links, l)
	}
}

func bareNames(columns []*column) (names []string) {
	for _, c := range columns {
		names = append(names, c.bare)
	}
	return names
}

// addLinks links tables by their foreign keys, and then by their columns' names.
func addLinks(tables []*table) {
	for _, t := range tables {
		for _, k := range t.keys {
			if k.target != nil {
				link(t, k.target, k.columns, k.targetColumns, true)
			}
		}
	}
	inferLinks(tables)
}

// inferLinks serves the many schemas that declare no foreign keys. It links a
// column to the one table in its schema whose key goes by that name.
func inferLinks(tables []*table) {
	type name struct{ schema, key string }
	owners := map[name][]*table{}
	for _, t := range tables {
		if _, key := t.identifier(); key != "" {
			owners[name{t.relation.Schema, key}] = append(owners[name{t.relation.Schema, key}], t)
		}
	}
	for _, t := range tables {
		for _, c := range t.columns {
			if found := owners[name{t.relation.Schema, squash(c.bare)}]; len(found) == 1 && !t.refers(c) {
				if target, _ := found[0].identifier(); typeClass(target.typ) == typeClass(c.typ) {
					unique := slices.ContainsFunc(found[0].relation.Unique, func(key []string) bool { return slices.Equal(key, []string{target.bare}) })
					link(t, found[0], []*column{c}, []*column{target}, unique)
				}
			}
		}
	}
}

// identifier returns the column that identifies a row of t, and the name by
// which other tables would refer to it. That is "" if there is none.
func (t *table) identifier() (*column, string) {
	own := squash(words.Singular(strings.ToLower(t.relation.Name))) + "id"
	for _, c := range t.columns {
		name := squash(c.bare)
		primary := slices.ContainsFunc(t.keys, func(k key) bool { return k.target == nil && slices.Equal(k.columns, []*column{c}) })
		switch {
		case t.refers(c):
		case name == "id", name == own:
			return c, own
		case primary && strings.HasSuffix(name, "id"):
			return c, name
		}
	}
	return nil, ""
}

// refers reports whether c is part of a foreign key.
func (t *table) refers(c *column) bool {
	return slices.ContainsFunc(t.keys, func(k key) bool { return k.target != nil && slices.Contains(k.columns, c) })
}

func squash(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "") }

func typeClass(typ string) string {
	switch typ {
	case "smallint", "bigint":
		return "int"
	case "varchar", "bpchar":
		return "text"
	}
	return typ
}

// maxRoute is the most joins that a question is taken to imply between two tables.
const maxRoute = 3

// Route returns a shortest chain of links from any of the relations to target,
// unless that is too long, and reports whether it is the only one.
func Route(from []*Relation, target *Relation) (route []*Link, only bool) {
	type visit struct {
		via         *Link
		depth, ways int
	}
	seen := map[*Relation]*visit{}
	for _, r := range from {
		seen[r] = &visit{ways: 1}
	}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		here := seen[queue[0]]
		if here.depth == maxRoute || queue[0] == target {
			break
		}
		for _, l := range queue[0].Links {
			next := l.Other(queue[0])
			if seen[next] == nil {
				seen[next], queue = &visit{via: l, depth: here.depth + 1}, append(queue, next)
			}
			if there := seen[next]; there.depth == here.depth+1 {
				there.ways = min(2, there.ways+here.ways)
			}
		}
	}
	if seen[target] == nil {
		return nil, false
	}
	for r := target; seen[r].via != nil; r = seen[r].via.Other(r) {
		route = slices.Insert(route, 0, seen[r].via)
	}
	return route, seen[target].ways == 1
}
