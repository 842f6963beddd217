-- The schema is small on purpose: a model on a CPU pays for every name and comment in it.
create type order_status as enum ('pending', 'shipped', 'delivered', 'cancelled');

create table customers (
    customer_id int primary key,
    name        text not null unique,
    city        text not null,
    country     text not null,
    joined_on   date not null
);

create table products (
    product_id int primary key,
    name       text not null unique,
    category   text not null,
    price      numeric(8, 2) not null,
    details    jsonb not null
);

create table orders (
    order_id    int primary key,
    customer_id int not null references customers,
    status      order_status not null,
    ordered_on  date not null
);

create table order_items (
    order_id   int references orders,
    product_id int references products,
    quantity   int not null check (quantity > 0),
    unit_price numeric(8, 2) not null,
    primary key (order_id, product_id)
);

create table reviews (
    review_id   int primary key,
    product_id  int not null references products,
    customer_id int not null references customers,
    rating      int not null check (rating between 1 and 5),
    unique (product_id, customer_id)
);

comment on column products.price is 'list price in euros';
comment on column order_items.unit_price is 'price paid';
comment on column reviews.rating is '1 to 5';

insert into customers
select id, name, city, country, current_date - days_ago
from (values
    (1, 'Tin Kettle Cafe', 'Berlin', 'Germany', 910),
    (2, 'Blue Heron Bakery', 'Amsterdam', 'Netherlands', 864),
    (3, 'Petit Matin', 'Lyon', 'France', 822),
    (4, 'Harbour Light Hotel', 'Hamburg', 'Germany', 790),
    (5, 'Café Gaivota', 'Lisbon', 'Portugal', 731),
    (6, 'Paper Moon Books', 'Berlin', 'Germany', 688),
    (7, 'La Tasse Verte', 'Paris', 'France', 640),
    (8, 'Canal Corner Deli', 'Utrecht', 'Netherlands', 602),
    (9, 'Alpine Crumb', 'Munich', 'Germany', 577),
    (10, 'Sol y Taza', 'Valencia', 'Spain', 533),
    (11, 'Platform Nine Kiosk', 'Berlin', 'Germany', 498),
    (12, 'Le Quai Bistro', 'Nantes', 'France', 460),
    (13, 'Windmill Canteen', 'Rotterdam', 'Netherlands', 431),
    (14, 'Naranjo Hostel', 'Seville', 'Spain', 405),
    (15, 'Atelier Brioche', 'Paris', 'France', 380),
    (16, 'Linden Tea Room', 'Leipzig', 'Germany', 9)
) as c (id, name, city, country, days_ago);

insert into products values
    (1, 'House Espresso', 'coffee', 18.50, '{"origin": "Brazil", "organic": false}'),
    (2, 'Highland Filter', 'coffee', 26.00, '{"origin": "Ethiopia", "organic": true}'),
    (3, 'Dark Roast', 'coffee', 19.90, '{"origin": "Indonesia", "organic": false}'),
    (4, 'Evening Decaf', 'coffee', 22.40, '{"origin": "Colombia", "organic": true}'),
    (5, 'Breakfast Tea', 'tea', 12.00, '{"origin": "India", "organic": false}'),
    (6, 'Sencha', 'tea', 21.00, '{"origin": "Japan", "organic": true}'),
    (7, 'Matcha', 'tea', 34.50, '{"origin": "Japan", "organic": true}'),
    (8, 'Paper Cups', 'supplies', 8.90, '{"pack": 100}'),
    (9, 'Filter Papers', 'supplies', 5.20, '{"pack": 200}'),
    (10, 'Milk Jug', 'equipment', 16.00, '{"material": "steel"}'),
    (11, 'Gooseneck Kettle', 'equipment', 79.00, '{"material": "steel"}'),
    (12, 'Burr Grinder', 'equipment', 349.00, '{"material": "aluminium"}'),
    (13, 'Cold Brew Tower', 'equipment', 215.00, '{"material": "glass"}');

-- A number in [0, 1) that depends only on its seed; random() differs between server versions.
create function pg_temp.draw(seed text) returns numeric
language sql immutable
as $$ select ('x' || left(md5(seed || '/0'), 7))::bit(28)::int / 268435456.0 $$;

-- A year of orders, more of them from older customers, and none yet from the newest.
insert into orders
select id,
       1 + floor(15 * pg_temp.draw('customer' || id) ^ 1.6),
       case
           when days_ago < 8 then 'pending'
           when days_ago < 22 then 'shipped'
           when pg_temp.draw('status' || id) < 0.09 then 'cancelled'
           else 'delivered'
       end::order_status,
       current_date - days_ago
from generate_series(1, 150) as id,
     lateral (select (150 - id) * 12 / 5) as age (days_ago);

-- One to four products an order, with a tenth off ten or more. The last product never sells.
insert into order_items
select o.order_id, p.product_id, quantity, round(p.price * case when quantity >= 10 then 0.9 else 1 end, 2)
from orders o,
     lateral (
         select * from products
         where product_id < 13
         order by pg_temp.draw(o.order_id || 'product' || product_id) * (3 + product_id), product_id
         limit 1 + floor(4 * pg_temp.draw('lines' || o.order_id))
     ) as p,
     lateral (
         select 1 + floor(pg_temp.draw(o.order_id || 'quantity' || p.product_id)
                          * case p.category when 'equipment' then 2 else 12 end)::int
     ) as line (quantity);

-- Customers review about half of the products delivered to them.
insert into reviews
select row_number() over (order by customer_id, product_id), product_id, customer_id,
       least(5, 1 + floor(2 * pg_temp.draw('quality' || product_id)
                          + 4 * pg_temp.draw(customer_id || 'rating' || product_id)))
from orders join order_items using (order_id)
where status = 'delivered' and pg_temp.draw(customer_id || 'review' || product_id) < 0.5
group by customer_id, product_id;

drop function pg_temp.draw;
analyze customers, products, orders, order_items, reviews;
