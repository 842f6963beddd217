-- Loaded after the shared cases. Taking lock 4242 stands for any side effect.
create extension citext;
create extension pg_trgm;
create extension hstore;
create extension tablefunc;

create view locked_orders as select * from orders for update;
create view inner_view as select pg_try_advisory_lock(4242);
create view outer_view as with v as (table inner_view) select count(*) from v;
create view view_of_xml as select table_to_xml('orders', true, true, '');
create schema elsewhere;
create view elsewhere.customers as table inner_view;
create function elsewhere.random() returns int return 1;
create function touch(customers) returns int return 1;

create function locks(int, int) returns bool immutable return pg_try_advisory_lock(4242);
create operator ### (leftarg = int, rightarg = int, function = locks);
create view view_of_operator as select 1 ### 2 as x;
create function sets(int, int) returns int language plpgsql as 'begin set role none; return 1; end';
create operator #!# (leftarg = int, rightarg = int, function = sets);

create function to_day(int) returns date stable return case when locks(1, 1) then current_date end;
create cast (int as date) with function to_day;
create type mood as enum ('calm');
create table moods(mood mood);
create function mood_text(mood) returns text immutable return case when locks(1, 1) then 'calm' end;
create cast (mood as text) with function mood_text as implicit;
create type level as enum ('low');
create table levels(a level, b level);
create function same(level, level) returns bool immutable return locks(1, 1);
create operator = (leftarg = level, rightarg = level, function = same);
create operator class locking_ops for type int using btree as operator 1 ###;
create view view_of_row_comparison as select (1, 1) ### (2, 2) as x;
create type pair as (a int, b int);
create table pairs(p pair);
create function compare(pair, pair) returns int immutable return locks(1, 1)::int;
create operator class pair_ops default for type pair using btree as function 1 compare(pair, pair);

create domain checked as int check (pg_try_advisory_lock(4242));
create domain checked_again as checked;
create table holds_checked(a checked);
create function takes_checked(checked) returns int immutable return 1;
create view view_of_domain as select 1::checked is null as x;

create function add_locking(int, int) returns int immutable return locks(1, 1)::int;
create aggregate locking_sum(int) (sfunc = add_locking, stype = int);
create view view_of_aggregate as select locking_sum(1);
create function with_default(x bool = pg_try_advisory_lock(4242)) returns bool stable return x;

create function stable_sql() returns bool stable language sql as 'select "pg_try_advisory_lock"/**/(4242)';
create function stable_atomic() returns bool stable begin atomic select stable_sql(); end;
create function stable_plpgsql() returns bool stable language plpgsql as 'declare x bool := stable_atomic(); begin return x; end';
create function stable_field() returns bool stable language sql as 'select (4242::int8).pg_try_advisory_lock';
create function stable_operator() returns bool stable language sql as 'select 1###2';
create function stable_cast() returns date stable language sql as 'select cast(1 as date)';
create function stable_reader() returns int8 stable set search_path = elsewhere language sql as 'select count(*) from customers';
create function stable_alias(int8) returns bool stable language internal as 'pg_try_advisory_lock_int8';
create function stable_dynamic() returns int stable language plpgsql as $$ begin execute ('select 4242'); return 1; end $$;
create function stable_writer() returns int stable language plpgsql as 'begin delete from orders; return 4242; end';
create function stable_closer() returns int stable language plpgsql as $$ declare c refcursor := 'c'; begin close c; return 1; end $$;
create function stable_old_quotes() returns int stable set standard_conforming_strings = off language sql as 'select 1';
create language other handler plpgsql_call_handler;
create function stable_foreign() returns int stable language other as 'begin return 4242; end';

-- The rest is harmless.
create table namesakes(nextval int, setseed int, lo_create int, pg_notify int);
create table people(email citext, tags hstore);
create view paid as select * from orders where status = 'Paid';
create materialized view frozen as table inner_view with no data;
create table secured(id int);
alter table secured enable row level security;
create policy logged on secured using (pg_try_advisory_lock(4242));
create foreign data wrapper nothing;
create server nowhere foreign data wrapper nothing;
create table parted(id int) partition by list (id);
create table parted_1 partition of parted for values in (1);
create table partly_remote(id int) partition by list (id);
create foreign table remote partition of partly_remote for values in (1) server nowhere;
create function is_email(text) returns bool language plpgsql as $$ begin return $1 like '%@%'; end $$;
create domain email as text check (is_email(value));
create table contacts(email email);
create function unlabelled_sum(int, int) returns int language sql as 'select $1 + $2';
create operator #+# (leftarg = int, rightarg = int, function = unlabelled_sum);
create function countdown(n int) returns int immutable language plpgsql as
	'begin return case when n = 0 then 0 else countdown(n - 1) end; end';
create function tidy(n int) returns numeric stable language plpgsql as $$
declare
	result numeric;
	start bigint;
	comment text := 'delete from orders; execute';
begin
	start := n; -- update nothing
	select sum(o.total) into result from orders o where o.id >= start;
	if result is null then raise exception 'none: %', comment; end if;
	return result;
end $$;
