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
	schema, err := Load(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	for want, got := range map[string]any{
		"{public T true [{id int false} {a text false} {b text false} {c int false}] [[id] [a]] []}": *schema.Named("T")[0],
		"{other T false [{a int false}] [] []}":                                                      *schema.Named("T")[1],
		"[]":                                                                                         schema.Named("parent")[0].Unique,
		"[pure]":                                                                                     schema.PureFunctions(),
		"[true false true]":                                                                          []bool{schema.HasFunction("impure"), schema.HasFunction("hidden"), schema.HasSchema("other")},
		"[int ]":                                                                                     []string{schema.TypeOf("id"), schema.TypeOf("a")},
		s.conn.Config().Database:                                                                     schema.Database(),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
