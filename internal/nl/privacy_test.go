package nl_test

import (
	"strings"
	"testing"
)

func TestTheModelSeesOnlyWhatTheRoleMaySelect(t *testing.T) {
	f := start(t, "create role clerk; grant select (id, name) on customers to clerk", shareValues)
	f.submit("select address2 from customers", "select * from customers", "select min(name) from customers")
	f.connect("role=clerk").expect("nl: who is first?", "Ada")
	contains(t, f.shown(), "customers", "Ada", "permission denied")
	lacks(t, f.shown(), "orders", "address1", "Oslo")
}

func TestNoValueLeavesUnlessShared(t *testing.T) {
	const setup = `create table notes(body jsonb); insert into notes values ('{"hidden_key": 1}')`
	attempts := []string{
		"-- trial\nselect name, body from customers, notes, generate_series(1, 777 / 3) limit 775",
		"select name::int from customers",
		"select count(*) from customers",
	}
	f := start(t, setup)
	f.submit(attempts...)
	f.connect().expect("nl: who is in oslo?", "3")
	contains(t, f.shown(), "name | body", "22P02")
	lacks(t, f.shown(), "Ada", "Oslo", "hidden_key", "(775 rows)")

	f = start(t, setup, shareValues)
	f.submit(attempts...)
	f.connect().expect("nl: who is in oslo?", "3")
	contains(t, f.shown(), `"Ada"`, "Oslo", "hidden_key", "(775 rows)")
}

func TestAGuessedKeyIsRefusedWhetherOrNotItIsAHiddenLiteral(t *testing.T) {
	f := start(t, "create table boats(id int primary key, name text); create table trips(boat_id int references boats); insert into boats values (41, 'Gull')")
	s := f.connect("nl.k=1")
	f.submit("select count(*) from trips where boat_id = 41")
	s.expect("nl: how many trips were there?", "0")
	for _, guess := range []string{"41", "42"} {
		f.submit("select count(*) from trips where boat_id = " + guess)
		contains(t, s.fails("nl: now only for Gull", "P0002").Detail, "is a guess")
	}
	f.submit("select count(*) from trips where boat_id = 7300001")
	s.expect("nl: now only for Gull", "0")
}

func TestLiteralsOfAFailingQueryAreMasked(t *testing.T) {
	f := start(t, "")
	s := f.connect("nl.repair=eager")
	f.submit("-- trial\nselect 1 as \"in_value_1\"", `select "in_value_1"`, "select 'in_value_1'::regclass", "select name from customers where city = 'value_1' and id < 7300002")
	s.expect("select name from customers /* for Zed */ where city 'Lima' and id < 98765", "Bo")
	contains(t, f.shown(), `type "city" does not exist`, `column "in_value_1" does not exist`)
	s.fails("select name from customers where city = ‘Lima’", "42703")
	lacks(t, f.shown(), "Lima", "lima", "98765", "Zed")
}

func TestAValueThatOneTenantSawDoesNotReachAnother(t *testing.T) {
	f := start(t, `create role tenants; grant select on orders to tenants; update orders set status = 'secret' || tenant;
		alter table orders enable row level security;
		create policy own on orders using (tenant = current_setting('app.tenant')::int)`, shareValues)
	one, two := f.connect("role=tenants", "app.tenant=1"), f.connect("role=tenants", "app.tenant=2")
	f.submit("-- trial\nselect status from orders", "select count(*) as secret1 from orders")
	one.expect("nl: how many are usual?", "2")

	f.submit(countOrders) // written before any result is seen
	two.expect("nl: how many are usual?", "2")
	lacks(t, f.shown()+strings.Join(two.notices, "\n")+two.run("show nl.last"), "secret1")
	if f.ask(one, "nl: how many are usual?", "2") {
		t.Error("SQL without values was not shared")
	}
}

func TestUncommittedValuesStayOnTheirConnection(t *testing.T) {
	f := start(t, "", shareValues)
	writer := f.connect()
	writer.run("begin; update customers set city = 'Atlantis'")
	f.submit("select count(*) from customers where city = 'Atlantis'")
	writer.expect("nl: how many are in the usual city?", "3")

	f.submit("select count(*) from customers")
	f.connect().expect("nl: how many are in the usual city?", "3")
	lacks(t, f.shown(), "Atlantis")
}
