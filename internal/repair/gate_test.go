package repair

import (
	"context"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"pgjury/internal/sqltext"
)

func TestKeepLabels(t *testing.T) {
	for _, c := range [][3]string{
		{`select nmae from t`, `select name from t`, `select name AS nmae from t`},
		{`SELCT t.nmae, id, FORM t`, `select t.name, id from t`, `select t.name AS nmae, id from t`},
		{`select cuont(*) from t`, `select count(*) n from t order by n desc`, `select count(*) AS cuont from t order by cuont desc`},
		{`select a + 1 as "My Sum" from t`, `select a + 1 from t`, `select a + 1 AS "My Sum" from t`},
		{"select top 3 [First Name], `B` from t", `select first_name, b from t`, `select first_name AS "First Name", b AS "B" from t`},
		{`select cast(x as double), (select y) from t`, `select z::float8, (select w) from t`, `select z::float8 AS x, (select w) AS y from t`},
		{`with c as (select p) select q union select r`, `with c as (select a) select b union select d`, `with c as (select a) select b AS q union select d`},
		{`select *, a + b, d + interval '1' day from t`, `select *, a + c, e from t`, `select *, a + c, e from t`},
		{`select a, b from t`, `select c from t`, `select c from t`},
	} {
		if got := KeepLabels(c[0], c[1]); got != c[2] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[2])
		}
	}
}

var harmless = [][2]string{
	{`select nane from customers`, `SELECT "name" FROM customers; -- fixed`},
	{`selct name, form custmers c wehre id != $1 order nmae`, `select name from customers as c where c.id <> $1 order by name asc`},
	{`select nane from customers where nane = 'x' order by nane`, `select name from customers where name = 'x' order by name`},
	{`select name from customers where city = "Oslo"`, `select name from customers where city = 'Oslo'`},
	{`select city, count(*) + 1 n from customers group by city having n > 1`, `select city, count(*) + 1 n from customers group by city having (count(*) + 1) > 1`},
	{`select city from customers c join cities on c.city = cities.city`, `select cities.city from customers c inner join cities on c.city = cities.city`},
	{`select customers.id from customers c`, `select c.id from customers c`},
	{`select cuont(*) from (select order from staff)`, `select count(*) from (select "order" from staff) s`},
	{`select name from customers c join orders where c.id = customer_id`, `select name from customers c cross join orders where c.id = customer_id`},
	{
		`select name from customers c join orders on c.id = customer_id group by customer_id limit 1`,
		`select name from customers c join orders on c.id = customer_id group by customer_id, name limit 1`,
	},
	{`select round(score, 1), avg(age) from staff where age = 9 group by 1`, `select round(score::numeric, 1), avg(age::numeric) from staff where age = '9' group by 1`},
	{"select `nane` from customers limit 2, 1", `select name from customers limit 1 offset 2`},
}

func TestGateAcceptsHarmlessEdits(t *testing.T) {
	db := newDatabase(t)
	for _, c := range harmless {
		proposed := KeepLabels(c[0], c[1])
		if failure, err := db.check(t.Context(), proposed); failure != nil || err != nil {
			t.Fatalf("%s: %v, %v", proposed, failure, err)
		}
		if err := Gate(db.schema, c[0], proposed); err != nil {
			t.Errorf("%s\n%s: %v", c[0], proposed, err)
		}
		if Hopeless(db.schema, c[0], db.failure(t, c[0])) {
			t.Errorf("%s is called hopeless", c[0])
		}
	}
}

func TestGateRefusesOtherEdits(t *testing.T) {
	db := newDatabase(t)
	for _, c := range [][3]string{
		{`select nmae from customers`, `select name from customers`, "the column labels"},
		{`select * from (select nmae from customers) s`, `select * from (select name from customers) s`, "the column labels"},
		{`select nmae from customers`, `select city as nmae from customers`, "what is selected"},
		{`select colur from places`, `select colour as colur from places`, "what is selected"},
		{`select max_pay from staff`, `select min_pay as max_pay from staff`, "what is selected"},
		{`select nul from customers`, `select null as nul from customers`, "what is selected"},
		{`select sin(id) from customer`, `select sign(id) as sin from customers`, "what is selected"},
		{`select id from customers c join orders on c.id = customer_id`, `select c.id from customers c join orders on c.id = customer_id`, "what is selected"},
		{`select city from customers c left join cities on c.city = cities.city`, `select cities.city from customers c left join cities on c.city = cities.city`, "what is selected"},
		{`select total from customers`, `select total from customers join orders on true`, "the tables or their joins"},
		{`select id from customer where city = 'secret'`, `select id from customers where city = 'Secret'`, "a filter"},
		{`select id from custmers where id = $1 and id < $2`, `select id from customers where id = $2 and id < $1`, "a filter"},
		{`select id from customers where (id = 1 or id = 2 and active`, `select id from customers where (id = 1 or id = 2) and active`, "a filter"},
		{`select id + 1 as n from customers where n * 2 = 6`, `select id + 1 as n from customers where id + 1 * 2 = 6`, "a filter"},
		{"select id from customers where city = `Lima`", `select id from customers where city = 'Lima'`, "a filter"},
		{`select id from customer where id in (select id from orders)`, `select id from customers where id in (select customers.id from orders)`, "what is selected"},
		{`select -id as id from customer order by id`, `select -id as id from customers order by customers.id`, "the order"},
		{`select id from customers order by id dsc`, `select id from customers order by id asc`, "the order"},
		{`select id from staf order by age`, `select id from staff order by age::numeric`, "the order"},
		{`select id from roles`, `select id from rules`, "the tables or their joins"},
		{`select top 5 id from rules where zip = 7`, `select id from rules where zip = '7' limit 5`, "a filter"},
		{`select id from customer`, `select id from customers limit 10`, "the limit"},
	} {
		if err := Gate(db.schema, c[0], c[1]); err == nil || err.Error() != "it changes "+c[2] {
			t.Errorf("%s\n%s\n got %v, want a change of %s", c[0], c[1], err, c[2])
		}
	}
}

// A statement to mutate. Each part lists its form and then others that mean something else.
var mutable = [][]string{
	{"select", "select distinct"},
	{"c.name", "c.city", "upper(c.name)", "c.address1", "null"},
	{","},
	{"sum(o.total)", "avg(o.total)", "sum(distinct o.total)", "sum(o.tenant)", "sum(o.total)::int", "sum(o.id)", "sum(c.id)"},
	{"from customers c"},
	{"left join", "join", "right join", "full outer join"},
	{"orders o", "orders_2026 o", "(select * from orders limit 1) o"},
	{"on o.customer_id = c.id", "on o.id = c.id", "on o.customer_id = o.id", "on true", "on o.customer_id = c.id join widgets on true"},
	{"where", "where not"},
	{"(o.status = 'Paid' or o.tenant > $1)", "o.status = 'Paid' or o.tenant > $1", "(o.status = 'paid' or o.tenant > $1)", "(o.tenant > $1)", "(o.status = 'Paid' or o.tenant >= $1)"},
	{"and c.active", "or c.active", "", "and not c.active", "and c.active is not null"},
	{"group by c.name, c.city, c.address1", "group by c.name, c.city, c.address1, o.id", "group by c.id", "group by rollup (c.name, c.city, c.address1)"},
	{"having count(*) > 1", "", "having count(o.total) > 1", "having count(*) > 10"},
	{"order by 2 desc", "order by 2", "order by 2 asc", "order by 1 desc", "", "order by 2 desc nulls last"},
	{"limit 5", "", "limit 50", "limit 5 offset 1", "offset 5"},
}

var slips = [][2]string{
	{"c.name", "c.nmae"}, {"customers", "custmers"}, {"select", "selct"}, {"where", "wehre"}, {"group by", "group"},
	{"sum", "smu"}, {"'Paid'", `"Paid"`}, {"c.active", "customers.active"}, {" from", ", from"}, {"desc", "dsec"},
}

func TestGateRefusesAnyChangeOfMeaning(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	db := newDatabase(t)
	var parts []string
	for _, forms := range mutable {
		parts = append(parts, forms[0])
	}
	meant := strings.Join(parts, " ")
	rapid.Check(t, func(t *rapid.T) {
		failed := meant
		for _, slip := range rapid.SliceOfNDistinct(rapid.SampledFrom(slips), 1, 3, rapid.ID).Draw(t, "slips") {
			failed = strings.Replace(failed, slip[0], slip[1], 1)
		}
		if err := Gate(db.schema, failed, KeepLabels(failed, meant)); err != nil {
			t.Fatalf("the right repair of %s is refused: %v", failed, err)
		}
		for range 20 {
			mutant := mutate(t, parts)
			if mutant != meant && Gate(db.schema, failed, KeepLabels(failed, mutant)) == nil {
				t.Fatalf("%s\nis accepted for\n%s", mutant, failed)
			}
		}
	})
}

func mutate(t *rapid.T, parts []string) string {
	parts = slices.Clone(parts)
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(parts)-1), 1, 2).Draw(t, "parts") {
		parts[i] = rapid.SampledFrom(mutable[i]).Draw(t, "form")
	}
	return strings.Join(parts, " ")
}

// FuzzRepair stands in for the server with one that finds a fault wherever it is told to.
func FuzzRepair(f *testing.F) {
	const size = 8 << 10
	schema := newDatabase(f).schema
	for _, cases := range repairs {
		for n, c := range cases {
			f.Add(c[0], harmless[n][1], uint16(8+7*n))
		}
	}
	for _, c := range harmless {
		f.Add(c[0], c[1], uint16(8))
	}
	f.Add("select \x8c", "", uint16(8))
	for _, piece := range []string{`(`, `(select `, `"a",`, `a.b `, `id=id and `, `case `, `max(`, `1 join customers `, `(select*from staff a,`} {
		sql := "select nmae from customers where city in (" + strings.Repeat(piece, size/len(piece))
		f.Add(sql, sql, uint16(43))
	}
	f.Fuzz(func(t *testing.T, failed, proposed string, position uint16) {
		failed, proposed = failed[:min(len(failed), size)], proposed[:min(len(proposed), size)]
		start := time.Now()
		_ = Gate(schema, failed, KeepLabels(failed, proposed))
		for i, r := range rules {
			if i > 0 && r.code == rules[i-1].code {
				continue
			}
			failure := Failure{Code: r.code, Position: int(position) % (len(failed) + 2)}
			check := func(context.Context, string) (*Failure, error) {
				failure.Position += 3
				return new(failure), nil
			}
			Hopeless(schema, failed, failure)
			fix, _ := Mend(t.Context(), check, schema, failed, failure)
			if sqltext.Lex(failed).Terminated() && !sqltext.Lex(fix.SQL).Terminated() && !strings.ContainsAny(failed, "`[\\#") {
				t.Errorf("%q has become %q", failed, fix.SQL)
			}
		}
		if elapsed := time.Since(start); elapsed > 10*time.Second {
			t.Errorf("took %v", elapsed)
		}
	})
}
