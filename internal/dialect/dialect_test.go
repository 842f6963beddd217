package dialect

import (
	"strings"
	"testing"
)

// ticks lets a raw string hold backticks, written as ´.
func ticks(s string) string { return strings.ReplaceAll(s, "´", "`") }

func TestStatements(t *testing.T) {
	for _, c := range []struct{ dialect, sql, want string }{
		{"MySQL, SQLite or BigQuery", `SELECT´Seven´,´MixedCase´, ´order´, ´a b´ FROM ´One´; -- end`, `SELECT seven,"MixedCase", "order", "a b" FROM one; -- end`},
		{"MySQL, SQLite or BigQuery", `SELECT -n AS ´N´ FROM many ORDER BY n`, `SELECT -n AS "N" FROM many ORDER BY "N" NULLS FIRST`},
		{"MySQL, SQLite or BigQuery", `SELECT ´Sum´ FROM (SELECT 1 ´Sum´) x`, `SELECT "Sum" FROM (SELECT 1 "Sum") x`},
		{"MySQL or BigQuery", "SELECT ´n´ # it's\nFROM many", "SELECT n       \nFROM many"},
		{"MySQL or BigQuery", `SELECT shop.many.n / $1 FROM shop.many JOIN sales.t ON true, Shop.one`, `SELECT many.n * 1.0 / $1 FROM many JOIN sales.t ON true, one`},
		{"MySQL or SQLite", `SELECT n FROM many LIMIT $1, $2`, `SELECT n FROM many LIMIT $2 OFFSET $1`},
		{"SQLite or T-SQL", `SELECT [n] AS [It's] FROM [Order Details] [d]`, `SELECT n AS "It's" FROM "order details" d`},
		{"T-SQL", `SELECT DISTINCT TOP 5 [n] FROM shop.dbo.many m WITH (NOLOCK), shop..one -- end`, `SELECT DISTINCT n FROM many m , one LIMIT 5 -- end`},
		{"T-SQL", `SELECT TOP ($1) twice = n * 2 FROM dbo.many`, `SELECT n * 2 AS twice FROM many LIMIT ($1)`},
		{"T-SQL", `SELECT n FROM many UNION SELECT TOP 1 n FROM many ORDER BY 1 DESC`, `SELECT n FROM many UNION (SELECT n FROM many LIMIT 1) ORDER BY 1 DESC NULLS LAST`},
		{"T-SQL", `SELECT TOP 1 rank() OVER (ORDER BY n, big DESC ROWS 1 PRECEDING) FROM one ORDER BY count(*)`, `SELECT rank() OVER (ORDER BY n NULLS FIRST, big DESC NULLS LAST ROWS 1 PRECEDING) FROM one ORDER BY count(*) LIMIT 1`},
		{"BigQuery", `SELECT n FROM shop.many ORDER BY n DESC NULLS FIRST`, `SELECT n FROM many ORDER BY n DESC NULLS FIRST`},
		{"MySQL or BigQuery", `WITH c AS (SELECT avg(n) AS mean FROM shop.many) SELECT mean / 2 FROM c`, `WITH c AS (SELECT avg(n) AS mean FROM many) SELECT mean / 2 FROM c`},

		// Postgres with a borrowed word keeps its own meaning.
		{"MySQL, SQLite or BigQuery", `SELECT ifnull(n, 0)::int / 2 FROM many ORDER BY n`, `SELECT coalesce(n, 0)::int / 2 FROM many ORDER BY n`},
		{"T-SQL", `SELECT getdate() FROM many ORDER BY n LIMIT 1`, `SELECT localtimestamp FROM many ORDER BY n LIMIT 1`},
		{"MySQL, SQLite, T-SQL or BigQuery", `SELECT round(half, 1), n / 2 FROM one ORDER BY n`, `SELECT round(half::numeric, 1), n / 2 FROM one ORDER BY n`},
		{"MySQL, SQLite or BigQuery", `SELECT ifnull(n, 0) / 2 FROM many WHERE doc ? 'a' ORDER BY n`, `SELECT coalesce(n, 0) / 2 FROM many WHERE doc ? 'a' ORDER BY n`},
		{"MySQL, SQLite or BigQuery", "SELECT ´n´, doc\n#- '{a}'\nFROM many ORDER BY n", "SELECT n, doc\n#- '{a}'\nFROM many ORDER BY n"},
		{"T-SQL", `SELECT avg(n), jsonb_agg(n) FROM many WHERE day < getdate()`, `SELECT avg(n), jsonb_agg(n) FROM many WHERE day < localtimestamp`},
		{"MySQL", `SELECT extract(epoch FROM curdate()), n / 2 FROM many`, `SELECT extract(epoch FROM current_date), n / 2 FROM many`},

		// So does Postgres with a slip.
		{"SQLite or PostgreSQL", `SELECT 1 / n FROM one WHERE n == 1 AND word LIKE 'a%' ORDER BY n`, `SELECT 1 / n FROM one WHERE n = 1 AND word LIKE 'a%' ORDER BY n`},
		{"T-SQL or PostgreSQL", `SELECT len(word), n / 2 FROM one`, `SELECT length(rtrim(word)), n / 2 FROM one`},

		// What has no exact translation is left to fail.
		{"MySQL or SQLite", `SELECT group_concat(n ORDER BY 1) FROM many`, `SELECT group_concat(n ORDER BY 1 NULLS FIRST) FROM many`},
		{"T-SQL", `SELECT TOP 1 square(n), TRY_CAST(word AS int), FORMAT(stamp, 'D') FROM one WITH (UPDLOCK)`, `SELECT square(n), TRY_CAST(word AS int), FORMAT(stamp, 'D') FROM one WITH (UPDLOCK) LIMIT 1`},
	} {
		want := Translation{SQL: c.want, Dialect: c.dialect}
		if got := Translate(ticks(c.sql), shop); got != want {
			t.Errorf("%s\n got %+v\nwant %+v", c.sql, got, want)
		}
	}
}

func TestDoubts(t *testing.T) {
	for sql, about := range map[string]string{
		`SELECT ifnull(n, 0) / 2 FROM many`:                               "dividing integers",
		`SELECT ´word´ LIKE 'secret%' FROM one`:                           "LIKE",
		`SELECT ´word´ = 'secret\n' FROM one`:                             "backslash",
		`SELECT length(word) FROM shop.one`:                               "LENGTH",
		`SELECT group_concat(word, 'secret') FROM one`:                    "GROUP_CONCAT",
		`SELECT concat(word, n), year(stamp) FROM one`:                    "CONCAT",
		`SELECT TOP 1 avg(untyped) FROM one`:                              "AVG",
		`SELECT TOP 1 n FROM one WHERE word LIKE '[s]ecret'`:              "[set]",
		`SELECT TOP 1 n FROM many WHERE n = @n`:                           "variable",
		`SELECT avg(len(word)) FROM one`:                                  "T-SQL or PostgreSQL",
		`SELECT string_agg(word), count(*) / 2 FROM one`:                  "BigQuery or PostgreSQL",
		`SELECT max(n, 1) FROM one WHERE word LIKE 'secret%'`:             "SQLite or PostgreSQL",
		`SELECT n AS 'label' FROM many ORDER BY n DESC`:                   "T-SQL or PostgreSQL",
		`SELECT n = 1, getdate() FROM many`:                               "comparison",
		`SELECT n FROM main.many`:                                         "schema main",
		`SELECT timestamp('2024-01-01 10:00:00+07')`:                      "time zone",
		`SELECT TIMESTAMP '2024-01-01 10:00:00 Asia/Tokyo' FROM shop.one`: "time zone",
		`SELECT TOP 1 CAST(half AS varchar(20)) FROM one`:                 "VARCHAR",
		`SELECT trim(LEADING 'secret' FROM word), curdate() FROM one`:     "TRIM",
		"SELECT ´n´\n# 2\nFROM many":                                      "#",
		`SELECT curdate() - 1`:                                            "days",
		`SELECT n ^ 2 FROM shop.many`:                                     "^",
		`SELECT n # 2 FROM shop.many WHERE 'secret' > curdate()`:          "#",
		`SELECT 'secret\', ´n´, \'' FROM shop.many -- '`:                  "backslash",
		`WITH many AS (SELECT 1) SELECT * FROM shop.many`:                 "WITH query",
	} {
		if got := Translate(ticks(sql), shop); !strings.Contains(got.Doubt, about) || strings.Contains(got.Doubt, "ecret") {
			t.Errorf("%s\ngot %+v, want a doubt about %s", sql, got, about)
		}
	}
}

var untouched = []string{
	`SELECT tags[n], tags [1], (tags)[n], ARRAY[n], ARRAY[[n], [n]], '{}'::text[] FROM one`,
	`SELECT n # 2, doc #> '{a}', embedding <=> $1, other <=> $1 FROM one ORDER BY n`,
	"SELECT n\n# 2 FROM one",
	`SELECT date_trunc('month', day), date(stamp), date('now'), day + '1 day', INTERVAL '1' DAY, now()::timestamp(3) FROM one`,
	`SELECT concat(word, n), greatest(n, 1), log(n), round(n / 2.0, 1), length(word), format('%s', n) FROM one`,
	`SELECT top, top(n), interval, interval + 1 AS day, div, mod(n, 2), div(n, 2), total_of(n), sales.year(n) FROM one`,
	`WITH month(n) AS (SELECT 1) SELECT * FROM month, generate_series(1, 2) AS year(n), shop.public.one`,
	`SELECT extract(week FROM shop.day), n IS DISTINCT FROM shop.n, substring(word FROM 2) FROM one shop`,
	`SELECT convert(bytes, 'UTF8', 'LATIN1'), CAST(n AS char), CAST(half AS int), N'a', E'\'´', $$´a´ [b]$$ FROM one`,
	`SELECT '´a´', "[b]" /* ´c´ */ FROM one WHERE word LIKE 'a\_' COLLATE "C" -- TOP 1`,
	`SELECT '[1,2]' <=> other FROM one`,
	`SELECT n FROM missing.many, other.dbo.many`,
	`SELECT nmae / 2, doc ? 'a', tags[n] FROM one WHERE word LIKE 'a%' ORDER BY n`,
	`SELECT TOP 10 PERCENT n FROM many`,
	`SELECT ifnull(n, 0) FROM many; SELECT 1`,
	`SELECT ifnull(n, 'open) FROM many`,
	`SELECT ´open FROM many`,
	`SELECT max(rand(), 0.5)`,
	"SELECT " + strings.Repeat("max(1, ", 60) + "1" + strings.Repeat(")", 60),
	"SELECT date(stamp" + strings.Repeat(", '+1 month'", 300) + ")",
	"SELECT " + strings.Repeat("(", 3000) + "ifnull(1, 2)" + strings.Repeat(")", 3000),
	"",
}

func TestPostgresAndTheUntranslatableStayAsTheyAre(t *testing.T) {
	for _, sql := range untouched {
		if got := Translate(ticks(sql), shop); got != (Translation{SQL: ticks(sql)}) {
			t.Errorf("%.200s\ngot %.300v", sql, got)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	for _, c := range valueCases(f) {
		f.Add(c.sql)
	}
	for _, sql := range untouched {
		f.Add(ticks(sql))
	}
	f.Fuzz(func(t *testing.T, sql string) {
		got := Translate(sql, shop)
		if len(got.SQL) > len(sql)+maxOutput || (got.SQL == sql) != (got.Dialect == "") {
			t.Errorf("got %.300v", got)
		}
		// Whatever a string holds, it is no evidence.
		postgres := "SELECT " + literal(sql) + "::text, tags[n] / 2 FROM one ORDER BY n"
		if got := Translate(postgres, shop); got.SQL != postgres {
			t.Errorf("%s\ngot %+v", postgres, got)
		}
	})
}

func BenchmarkTranslate(b *testing.B) {
	const sql = `SELECT TOP 5 c.country, DATEPART(year, t.stamp) AS year, COUNT(t.id) AS sales, ISNULL(SUM(t.amount), 0) AS amount
		FROM dbo.customer AS c JOIN dbo.sale AS t WITH (NOLOCK) ON c.id = t.customer_id
		WHERE t.stamp >= DATEADD(day, -30, GETDATE()) AND t.status IN ('paid', 'sent') AND LEN(c.[name]) > 3
		GROUP BY c.country, DATEPART(year, t.stamp) HAVING COUNT(*) > 10 ORDER BY amount DESC, c.country`
	for b.Loop() {
		Translate(sql, shop)
	}
}
