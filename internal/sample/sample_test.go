package sample_test

import (
	"testing"

	"pgjury/internal/pgtest"
	"pgjury/internal/sample"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const sales = ` from order_items join orders using (order_id) join products using (product_id) `

// With a tie near the top, two right queries could give different rows and split the vote.
func TestRankingsHaveNoTiesInTheTopThree(t *testing.T) {
	conn := pgtest.NewDB(t, sample.SQL).Connect(t)
	for _, scores := range []string{
		"select price from products",
		"select -price from products",
		"select count(*) from customers group by country",
		"select count(*) from orders group by customer_id",
		"select count(*) from orders group by status",
		"select count(*) from reviews group by product_id",
		"select avg(rating) from reviews group by product_id",
		"select -avg(rating) from reviews group by product_id",
		"select count(*)" + sales + "group by product_id",
		"select sum(quantity)" + sales + "group by product_id",
		"select sum(quantity * unit_price)" + sales + "group by product_id",
		"select sum(quantity * unit_price)" + sales + "group by category",
		"select sum(quantity * unit_price)" + sales + "group by customer_id",
		"select sum(quantity * unit_price)" + sales + "group by order_id",
	} {
		var top string
		var distinct int
		query := "select array_agg(n)::text, count(distinct n) from (select n from (" + scores + ") s (n) order by n desc limit 4) top"
		if err := conn.QueryRow(t.Context(), query).Scan(&top, &distinct); err != nil {
			t.Fatal(err)
		}
		if distinct != 4 {
			t.Errorf("%s: the leaders are %s", scores, top)
		}
	}
}

func TestOrdersAreConsistent(t *testing.T) {
	conn := pgtest.NewDB(t, sample.SQL).Connect(t)
	var odd int
	err := conn.QueryRow(t.Context(), `
		select count(*) from orders o join customers using (customer_id)
		where ordered_on not between joined_on and current_date
		   or not exists (select from order_items where order_id = o.order_id)`).Scan(&odd)
	if err != nil || odd != 0 {
		t.Errorf("%d orders are empty or out of date range; error %v", odd, err)
	}
}
