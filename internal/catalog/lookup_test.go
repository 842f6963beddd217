package catalog

import (
	"fmt"
	"testing"
)

func TestLookupListsOnlyKeysThatIdentifyARow(t *testing.T) {
	s := newSession(t, `
		create table "T"(id int primary key, a text not null unique, b text unique, c int not null unique deferrable);
		create table parent(id int primary key); create table child() inherits (parent);
		create schema other; create table other."T"(a int);
		create function pure() returns int immutable language sql as 'select 1';
		create function impure() returns int language sql as 'select 1';
		create function other.hidden() returns int language sql as 'select 1'`)
	schema, err := Load(t.Context(), s, Options{})
	if err != nil {
		t.Fatal(err)
	}
	brief := func(r *Relation) string {
		return fmt.Sprintf("{%s %s %v %v %v}", r.Schema, r.Name, r.Visible, r.Columns, r.Unique)
	}
	for want, got := range map[string]any{
		"{public T true [{id int false} {a text false} {b text false} {c int false}] [[id] [a]]}": brief(schema.Named("T")[0]),
		"{other T false [{a int false}] []}":                                                      brief(schema.Named("T")[1]),
		"[]":                                                                                      schema.Named("parent")[0].Unique,
		"[pure]":                                                                                  schema.PureFunctions(),
		"[true false true]":                                                                       []bool{schema.HasFunction("impure"), schema.HasFunction("hidden"), schema.HasSchema("other")},
		"[int ]":                                                                                  []string{schema.TypeOf("id"), schema.TypeOf("a")},
		s.conn.Config().Database:                                                                  schema.Database(),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
