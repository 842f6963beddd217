package repair

import "testing"

const library = `
create table authors(id int primary key, name text, fee int);
create table books(id int primary key, title text, author_id int references authors, pages int);
create table loans(id int primary key, book_id int, days int, branch_id int);
create table branches(branch_id int, since date, region text);
create table roads(id int primary key, origin int references authors, goal int references authors, miles int);
create schema attic;
create table attic.crates(id int primary key, book_id int references books, weight int);
insert into authors values (1,'Ann',10), (2,'Bo',20);
insert into books values (1,'Ice',1,100), (2,'Fire',1,300);
insert into loans values (1,2,7,1);
insert into attic.crates values (1,1,5);`

func TestFinish(t *testing.T) {
	db := open(t, library)
	for name, c := range map[string]struct{ draft, want string }{
		"a missing join":             {"SELECT title FROM books WHERE name = 'Ann' ORDER BY 1", "title: Fire; Ice"},
		"a table that is only named": {"SELECT count(*) FROM books b WHERE authors.name = 'Ann'", "count: 2"},
		"a link that a name implies": {"SELECT name FROM authors WHERE days = 7", "name: Ann"},
		"an invented key":            {"SELECT a.name, title FROM authors a JOIN books ON a.book_id = books.id WHERE pages > 200", "name,title: Ann,Fire"},
		"the wrong qualifier":        {"SELECT books.fee FROM books WHERE id = 2", "fee: 10"},
		"rows with no partner":       {"SELECT name FROM authors WHERE title IS NULL", "name: Bo"},
		"an outer join stays one": {
			"SELECT name, count(title) FROM authors LEFT JOIN books ON books.writer = authors.id GROUP BY name ORDER BY 1", "name,count: Ann,2; Bo,0",
		},
		"a subquery":                {"SELECT name FROM authors WHERE id IN (SELECT author_id FROM loans)", "name: Ann"},
		"another schema":            {"SELECT pages FROM crates WHERE weight = 5", "pages: 100"},
		"a sum that is not moved":   {"SELECT sum(pages) FROM books WHERE name = 'Ann'", "sum: 400"},
		"rules after a join":        {"SELECT fee, max(pages) FROM books", "fee,max: 10,300"},
		"a slip beside an odd join": {"SELECT count(*) FROM authors JOIN books ON fee = pages WHERE titel = 'Ice'", "count: 0"},
		"a dialect":                 {"SELECT TOP 1 title FROM books ORDER BY pages DESC", "title: Fire"},

		"a sum that a join would repeat":   {"SELECT sum(fee) FROM authors WHERE pages > 0", ""},
		"a count that one would":           {"SELECT count(*) FROM authors WHERE pages > 0", ""},
		"a sum that a written join would":  {"SELECT sum(pages) FROM authors JOIN roads ON origin = authors.id", ""},
		"a parent that may not be unique":  {"SELECT sum(days) FROM loans WHERE region = 'eu'", ""},
		"a condition that would be lost":   {"SELECT title FROM authors a JOIN books ON author_id = a.id AND fee = pages WHERE days = 7", ""},
		"a name that any table might have": {"SELECT name, pages FROM books", ""},
		"two ways to join":                 {"SELECT name FROM authors WHERE miles > 5", ""},
		"a filter in ON":                   {"SELECT name FROM authors JOIN books ON books.writer = authors.id AND pages > 200", ""},
		"a column that nothing has":        {"SELECT price FROM books", ""},
		"a table joined to itself":         {"SELECT a.name FROM authors a JOIN authors b ON a.boss = b.id", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Finish(t.Context(), db.check, db.schema, c.draft, db.failure(t, c.draft))
			if err != nil || (got == "") != (c.want == "") || got != "" && db.table(t, got) != c.want {
				t.Errorf("got %q, %v; want the rows %q", got, err, c.want)
			}
		})
	}
}

func TestVacuous(t *testing.T) {
	db := open(t, library+"create table attic.books(id int)")
	for draft, vacuous := range map[string]bool{
		"SELECT title FROM books WHERE NOT EXISTS (SELECT FROM loans WHERE book_id = book_id)": true,
		"SELECT title FROM books b JOIN authors a ON b.author_id = author_id":                  true,
		"SELECT title FROM books WHERE author_id NOT IN (SELECT author_id FROM loans)":         true,

		"SELECT title FROM books WHERE id IN (SELECT book_id FROM loans WHERE days = pages)":                false,
		"SELECT 1 FROM books WHERE EXISTS (SELECT FROM attic.books WHERE attic.books.id = public.books.id)": false,
		"SELECT title FROM books b WHERE 300 IN (SELECT b.pages FROM loans WHERE book_id = b.id)":           false,
		"SELECT title FROM books WHERE id IN (SELECT id FROM loans)":                                        false,
		"SELECT title FROM books WHERE EXISTS (SELECT title FROM loans WHERE days = pages)":                 false,
		"SELECT title FROM books WHERE id IN (SELECT id FROM unnest('{1}'::int[]) id)":                      false,
		"SELECT a.title FROM books a JOIN books b ON a.pages = b.pages WHERE 1 = 1 AND a.id = 1":            false,
	} {
		if got := Vacuous(db.schema, draft); (got != "") != vacuous {
			t.Errorf("%s: got %q", draft, got)
		}
	}
}

func FuzzRejoin(f *testing.F) {
	db := open(f, library)
	f.Add("SELECT a.name, sum(days) FROM authors a LEFT JOIN books USING (id) WHERE title IS NULL AND EXISTS (SELECT FROM loans WHERE a.fee = pages)")
	f.Add("select title from books join")
	f.Fuzz(func(t *testing.T, sql string) {
		Vacuous(db.schema, sql)
		s := read(db.schema, sql)
		for _, b := range s.blocks {
			if edits := s.rejoin(b); edits != nil && s.apply(edits) == "" {
				t.Errorf("%q was emptied", sql)
			}
		}
	})
}
