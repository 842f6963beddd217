package catalog

import (
	"slices"
	"strings"
	"testing"
)

func TestExamplesRunAndHoldNoValue(t *testing.T) {
	s := newSession(t, `
		create table "Planet"(id int primary key, "Full {N} name" text, "order" numeric);
		create table moons(id int, planet_id bigint, label text, "select" int);
		insert into "Planet" values (1, 'Secret', 2)`)
	examples := s.describe(s.load(), "anything", true).Examples
	if want := len(patterns) + 1; len(examples) != want { // it is about planets
		t.Errorf("got %d examples, want %d: %q", len(examples), want, examples)
	}
	for _, e := range examples {
		if strings.Contains(e.Question+e.SQL, "Secret") {
			t.Errorf("%q holds a value", e)
		}
		if e.SQL == "" || strings.HasPrefix(e.SQL, "DELETE") {
			continue
		}
		if _, err := s.Query(t.Context(), e.SQL); err != nil {
			t.Errorf("%s: %v", e.SQL, err)
		}
	}
}

func TestLinks(t *testing.T) {
	schema := newSession(t, `
		create table categories(id int primary key);
		create table paper(paperid bigint, category_id int, author_id text);
		create table author(aid int primary key, id int);
		create table writes(aid int, paperid int, id int);
		create table notes(first int references author, second int references author);
		create schema other;
		create table other.paper_tags(paperid int)`).load()
	var got []string
	for _, r := range schema.Relations() {
		for _, l := range r.Links {
			if l.Child == r {
				got = append(got, r.Name+"."+l.Columns[0]+"="+l.Parent.Name+"."+l.Targets[0])
			}
		}
	}
	want := []string{"notes.first=author.aid", "notes.second=author.aid", "paper.category_id=categories.id", "writes.aid=author.aid", "writes.paperid=paper.paperid"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	from := schema.Named("categories")
	if route, only := Route(from, schema.Named("author")[0]); len(route) != 3 || !only {
		t.Errorf("got a route of %d links, the only one: %v", len(route), only)
	}
	if route, only := Route(schema.Named("paper"), schema.Named("notes")[0]); len(route) != 3 || only {
		t.Errorf("got a route of %d links, the only one: %v", len(route), only)
	}
	if route, _ := Route(from, schema.Named("notes")[0]); route != nil {
		t.Errorf("got a route of %d links, beyond the limit", len(route))
	}
}
