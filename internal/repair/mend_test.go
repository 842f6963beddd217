package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgjury/internal/catalog"
	"pgjury/internal/pgtest"
	"pgjury/internal/sqltext"
)

// repairs has failing statements and the result of their sure repair, by the rule that they need.
var repairs = map[string][][2]string{
	"keyword spelling": {
		{`SELCT name FORM customers WEHRE id = 1`, "name: Ada"},
		{`select name from customers oder by id dsec limt 1`, "name: Cy"},
		{`select distnict city from customers order by 1`, "city: Lima; Oslo"},
		{`select name from customers where id > 1 annd active`, "name: Cy"},
		{`select count(customers.id) from customers lfet join orders on false`, "count: 3"},
	},
	"punctuation": {
		{`select id, name, from customers where id in (1,)`, "id,name: 1,Ada"},
		{`select city, count(*) from customers group city order city`, "city,count: Lima,1; Oslo,2"},
		{`select c.id c.name from customers c where id = 2`, "id,name: 2,Bo"},
		{`select count(* from customers`, "count: 3"},
		{`with a as (select 1 as n), select n from a`, "n: 1"},
	},
	"reserved word":    {{`select order from staff where order > 1`, "order: 2"}},
	"alias without AS": {{`select count(*) year from staff`, "year: 2"}},
	"subquery alias":   {{`select count(*) from (select * from (select city from customers))`, "count: 3"}},
	"JOIN without ON": {
		{`select sum(total) from customers c join orders o where o.customer_id = c.id and city = 'Oslo'`, "sum: 30"},
		{`select count(*) from orders o join customers c join cities on o.customer_id = c.id and c.city = cities.city`, "count: 4"},
	},
	"table spelling": {
		{`select customer.name from customer where id = 1`, "name: Ada"},
		{`select count(*) from public.ordres`, "count: 4"},
		{`select displayName from Accounts`, "displayname: Main"},
		{`with recent as (select 1 as n) select n from recnet`, "n: 1"},
	},
	"column spelling": {
		{`select nmae, c.citty from customers c where nmae = 'Bo' order by nmae`, "nmae,citty: Bo,Lima"},
		{`select 'é', * from (select nmae from customers where id = 1) s`, "?column?,nmae: é,Ada"},
		{`select "Name", "firstName" from "Customers" c join staff s on s.id = c.id where c.id = 1`, "Name,firstName: Ada,Eve"},
		{`select sum(totl) as amount from orders order by amuont`, "amount: 70"},
		{`select "c"."nmae" from "custoemrs" "c" where "c"."id" = 1`, "nmae: Ada"},
		{`select nmae from customers where id = 1 -- don't ask`, "nmae: Ada"},
		{`select nmae::varchar(2) from customers where id = 1`, "nmae: Ad"},
	},
	"function spelling": {{`select cuont(*), coalsece(max(id), 0) as n, duoble_it(2) from customers`, "cuont,n,duoble_it: 3,3,4"}},
	"double-quoted string": {
		{`select name from customers where city = "Lima" or name in ("Ada", "O'Neil") order by id`, "name: Ada; Bo"},
		{`select name||" "||city as n from customers where name between "B" and "C" and city <> ""`, "n: Bo Lima"},
		{`select count(*) from customers where name = "x' or 'a' = 'a"`, "count: 0"},
	},
	"select alias": {
		{`select city, count(*) n from customers group by city having n > 1`, "city,n: Oslo,2"},
		{`select id + 1 as next from customers where next * 2 = 6`, "next: 3"},
		{`select id - 2 as d, d * 2 as e from customers order by abs(d), d limit 2`, "d,e: 0,0; -1,-2"},
	},
	"qualifier": {
		{`select customers.name from customers c where customers.id = 2`, "name: Bo"},
	},
	"ambiguous column": {
		{`select city from customers c join cities on cities.city = c.city where id = 2`, "city: Lima"},
		{`select id, count(total) from customers c left join orders o on customer_id = c.id group by c.id order by 1`, "id,count: 1,2; 2,1; 3,0"},
	},
	"GROUP BY": {
		{`select name, county, count(*) from orders o join customers c on c.id = o.customer_id join cities using (city)
			group by o.customer_id order by name`, "name,county,count: Ada,Viken,2; Bo,Lima,1; Cy,Viken,1"},
		{`select customer_id as k, name from orders o left join customers c on c.id = o.customer_id group by k order by 1`, "k,name: 1,Ada; 2,Bo; 3,Cy"},
		{`select city, count(*) from customers where city = 'Oslo' group by active`, "city,count: Oslo,2"},
	},
	"DISTINCT with ORDER BY": {{`select distinct city from customers order by lower(city) desc`, "city: Oslo; Lima"}},
	"date as text": {
		{`select id from staff where hired not like '2021-%'`, "id: 1"},
		{"select `id` from staff where hired like '2020-%'", "id: 1"},
		{`select left(hired, 7) from staff where id = 1`, "left: 2020-01"},
	},
	"argument type": {
		{`select min(active), max(active) from customers`, "min,max: 0,1"},
		{`select sum(age), round(max(score) / 2, 1), sum(id > 1) as n from staff`, "sum,round,n: 41,1.3,1"},
		{`select length(min_pay) from staff where id = 1`, "length: 2"},
	},
	"operand type": {
		{`select id from staff where age = 32 or age not in (9, 32)`, "id: 1"},
		{`select age + 1 as a from staff where 10 > age`, "a: 10"},
		{`select id from staff where age > (select avg(age) from staff)`, "id: 1"},
		{`select id from rules where zip = 7`, "id: 2"},
		{`select top 5 id from rules where zip = 7 order by id`, "id: 1; 2"},
		{`select name from customers where active = 0`, "name: Bo"},
		{`select id from staff where min_pay like '2%'`, "id: 2"},
	},
	"literal type": {{`select id from staff where id > '1.5'`, "id: 2"}},
}

func TestSureRepairsGiveTheRowsAndLabelsMeant(t *testing.T) {
	db := newDatabase(t)
	for rule, cases := range repairs {
		for _, c := range cases {
			fix := db.mend(t, c[0])
			if fix.Failure != nil || fix.Doubt != "" || !slices.Contains(fix.Rules, rule) {
				t.Errorf("%s\n got %+v, %+v, want a sure fix by %q", c[0], fix, fix.Failure, rule)
			} else if got := db.table(t, fix.SQL); got != c[1] {
				t.Errorf("%s\n got %s, want %s", fix.SQL, got, c[1])
			}
		}
	}
}

func TestATranslationKeepsItsLabelsAndIsMendedFurther(t *testing.T) {
	db := newDatabase(t)
	for sql, want := range map[string]string{
		"select `Name`, ifnull(citty, '') from `customers` order by id limit 1, 1": "Name,ifnull: Bo,Lima",
		"select top 1 [name], len(city) from customers order by id":                "name,len: Ada,4",
	} {
		if fix := db.mend(t, sql); fix.Failure != nil || fix.Doubt != "" || db.table(t, fix.SQL) != want {
			t.Errorf("%s\n got %+v, want %s", sql, fix, want)
		}
	}
}

func TestParametersKeepTheirNumbers(t *testing.T) {
	db := newDatabase(t)
	fix := db.mend(t, `select id + $2 as n, nmae from customers where n = $1`)
	if got := db.table(t, fix.SQL, "12", "10"); got != "n,nmae: 12,Bo" {
		t.Errorf("%s gives %s", fix.SQL, got)
	}
}

// hints have a likely repair that is not sure.
var hints = []string{
	`select amount from invoices`,
	`select name from customers join orders`,
	`select city, count(*) from customers`,
	`select name, count(*) from customers group by city`,
	`select first_name from staff group by badge`,
	`select c.name from orders o left join customers c on c.id = o.customer_id and o.total > 15 group by o.customer_id`,
	`select name from orders o join customers c on c.id = o.customer_id or c.active group by o.customer_id`,
	`select distinct city from customers order by id`,
	`select "name" from "customers" where "city" = "homeTown"`,
	`select "c"."name" from customers "c" where "c"."city" = "b"`,
	`select name from customers where city = "deletedAt"`,
	`select name from customers where city = "status"`,
	`select name from customers where city = "Nome"`,
	`select name from customers where city = Naem`,
	`select name from customers where city like "o%"`,
	`select name, nmae from customers`,
	`select c.name from customers c join orders o on o.customer_id = c.id where c.active and o.active`,
	`select x.name from customers c`,
	`select c.id from customers c join orders o on c.name = o.customer_id`,
	`select age / 2 from staff`,
	`select id from rules where zip = 007`,
	`select strftime('%Y', hired) from staff where age > 10`,
	`select strftime('%Y', hired), first_name from staff group by hired`,
	`select o.city from customers c join orders o on o.customer_id = c.id`,
	`select prices from rules`,
	`select id from rules where users_id = 1`,
	`select "id" from "customer"`,
	`select id from customer where id = $1`,
	`select "orders"."totl" from "orders"`,
	`select id from customers where name in (select nmae from widgets)`,
	`select name as vip from customers where city = "vip"`,
	`select id from staff where age < hired`,
}

func TestLikelyRepairsCarryADoubt(t *testing.T) {
	db := newDatabase(t)
	for _, sql := range hints {
		fix := db.mend(t, sql)
		if fix.Failure != nil || fix.Doubt == "" {
			t.Errorf("%s\n got %+v, want a hint", sql, fix)
		}
		if Gate(db.schema, sql, fix.SQL) == nil {
			t.Errorf("%s\n the gate accepts %s", sql, fix.SQL)
		}
	}
}

// refusals have no repair at all.
var refusals = []string{
	`select max_pay from staff`,
	`select cid from staff`,
	`select id from staff where inactive`,
	`select id from staff where not_isactive`,
	`select county from staff`,
	`select country from places`,
	`select colur from places`,
	`select fname from customers`,
	`select addressb from customers`,
	`select * from invoice`,
	`select * from tenant_b.invoice`,
	`select orders.id from customers`,
	`select count(*) from customers c join orders o on c.id = c.customer_id`,
	`select id from customers c join orders o on o.customer_id = c.id`,
	`select city from customers c left join cities on cities.city = c.city`,
	`select customers.id from customers a, customers b`,
	`select customers.id from customers anti join orders on true`,
	`select random() as r from customers where r < 0.5`,
	`select name from customers order by id dsc`,
	`select name from customers where active nor id = 1`,
	`select id,, name from customers`,
	`select sum(total) count(*) from orders`,
	`select o.total o.tenant as n from orders o`,
	`select name from customers where and id = 1`,
	`select name from customers where (id = 1 or id = 2 and active`,
	`select distinct city from customers order by count(*)`,
	`select name, count(*) from orders o join customers c on c.id = customer_id group by rollup (customer_id)`,
	`select coalesce("2020", 0) from customers`,
	`select name from customers where "kind" = 'a'`,
	"select name from customers where city = `Lima`",
	`select id from staff where id = 'abc'`,
	`select add_odrer()`,
	`select doubles_it(2)`,
	`select id from roles`,
	`select prize from rules`,
	`select id from rules where starred_at is null`,
	`select id from rules order by desc`,
	`select id from staff where id < 'NaN'`,
	`select $1 as x from staff where x = 'a'`,
	`select name from customers where name = '' unoin select first_name from staff`,
	`select name from customers where id = 1 orr active`,
}

func TestOtherErrorsStayErrors(t *testing.T) {
	db := newDatabase(t)
	for _, sql := range refusals {
		if fix := db.mend(t, sql); fix.Failure == nil {
			t.Errorf("%s\n got %+v, want an error", sql, fix)
		}
	}
}

func TestWhatTheRoleMayNotReadIsNoSlip(t *testing.T) {
	db := open(t, `create table people(name text, colour text, color text, secret text, totl int, total int);
		insert into people values ('Ada'); create table orders(id int); create table ordres(id int);
		grant select (name, color, total) on people to pg_monitor; grant select on orders to pg_monitor`)
	db.table(t, `set role pg_monitor`)
	var err error
	if db.schema, err = catalog.Load(t.Context(), db, catalog.Options{}); err != nil {
		t.Fatal(err)
	}
	for sql, tempting := range map[string]string{
		`select colur from people`:                      `select color from people`,
		`select secert from people`:                     `select secret from people`,
		`select nmae, totl from people`:                 `select name, total from people`,
		`select nmae from people where name = "secret"`: `select name from people where name = 'secret'`,
		`selct id from ordres`:                          `select id from orders`,
	} {
		if Gate(db.schema, sql, KeepLabels(sql, tempting)) == nil || db.mend(t, sql).SQL == KeepLabels(sql, tempting) {
			t.Errorf("%s can become %s", sql, tempting)
		}
	}
	if got := db.table(t, db.mend(t, `select nmae from people`).SQL); got != "nmae: Ada" {
		t.Errorf("got %s", got)
	}
}

func TestAWidenedLiteralIsNotSwappedForAnother(t *testing.T) {
	sql := `select frist_name from staff where id < '1.5'`
	mended, err := sqltext.Parse(newDatabase(t).mend(t, sql).SQL)
	if err != nil || sqltext.NewTemplate(sql, mended, true) != nil {
		t.Errorf("got %v, %v, want a repair for this literal alone", mended, err)
	}
}

func TestAliasesDoNotGrowWithoutBound(t *testing.T) {
	sql := "select id as a0"
	for n := range 12 {
		sql += fmt.Sprintf(", a%d + a%[1]d + a%[1]d as a%d", n, n+1)
	}
	if fix := newDatabase(t).mend(t, sql+" from staff"); fix.Failure == nil || len(fix.SQL) > 2*maxExpanded {
		t.Errorf("got %d bytes", len(fix.SQL))
	}
}

func TestMustFailCasesGetNoSureRepair(t *testing.T) {
	db := newDatabase(t)
	for _, c := range pgtest.MustFailCases() {
		failure, _ := db.check(t.Context(), c.SQL)
		if failure == nil || !sqltext.LooksLikeRead(c.SQL) || sqltext.IsProbe(c.SQL) {
			continue
		}
		if fix := db.mend(t, c.SQL); fix.Failure == nil && fix.Doubt == "" {
			t.Errorf("%s: mended as %s", c.Why, fix.SQL)
		}
		if Gate(db.schema, c.SQL, KeepLabels(c.SQL, c.Tempting)) == nil {
			t.Errorf("%s: the gate accepts %s", c.Why, c.Tempting)
		}
		if !Hopeless(db.schema, c.SQL, *failure) {
			t.Errorf("%s: %s would go to a model", c.Why, c.SQL)
		}
	}
}

func TestAPartialRepairHasTheRemainingError(t *testing.T) {
	fix := newDatabase(t).mend(t, `selct nmae, email from customers`)
	if fix.Failure == nil || !strings.HasPrefix(fix.SQL[fix.Failure.Position-1:], "email") || !strings.Contains(fix.SQL, "name AS nmae") {
		t.Errorf("got %+v, %+v", fix, fix.Failure)
	}
}

func TestAFailingCheckEndsTheRepair(t *testing.T) {
	db, sql, lost := newDatabase(t), `select nmae from customers`, errors.New("connection lost")
	check := func(context.Context, string) (*Failure, error) { return nil, lost }
	if fix, err := Mend(t.Context(), check, db.schema, sql, db.failure(t, sql)); !errors.Is(err, lost) || fix.Failure == nil {
		t.Errorf("got %+v, %v", fix, err)
	}
}

func BenchmarkMend(b *testing.B) {
	db := newDatabase(b)
	sql := `select c.nmae, sum(total) as t from customers c join orders o on o.customer_id = c.id group by c.id having t > 5`
	failure := db.failure(b, sql)
	for b.Loop() {
		if fix, err := Mend(b.Context(), db.check, db.schema, sql, failure); err != nil || fix.Failure != nil {
			b.Fatal(fix, err)
		}
	}
}
