package dialect

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"pgjury/internal/pgtest"
	"pgjury/internal/sqltext"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const setup = `
	CREATE TABLE one (seven int, big bigint, nothing int, half float8, word text, jan31 date, stamp timestamp);
	INSERT INTO one VALUES (7, 9, NULL, 2.5, 'Héllo', '2024-01-31', '2024-02-29 13:05:09');
	CREATE TABLE many (n int);
	INSERT INTO many VALUES (1), (NULL), (2);`

var columnTypes = map[string]string{
	"seven": "int", "big": "bigint", "nothing": "int", "half": "float8", "word": "text", "jan31": "date",
	"stamp": "timestamp", "n": "int", "MixedCase": "int", "embedding": "vector", "tags": "text[]", "day": "date",
	"before": "timestamptz", "after": "timestamptz",
}

var shop = Context{
	Database:    "shop",
	HasSchema:   func(name string) bool { return name == "public" || name == "sales" },
	HasFunction: func(name string) bool { return name == "total_of" || name == "square" },
	HasName:     func(name string) bool { return columnTypes[name] != "" },
	TypeOf:      func(column string) string { return columnTypes[column] },
}

// frames put an expression into a statement that only one dialect has.
var frames = map[string]string{
	"MySQL":    "SELECT %s FROM shop.one LIMIT 0, 1",
	"SQLite":   "SELECT %s FROM main.one LIMIT 0, 1",
	"T-SQL":    "SELECT TOP 1 %s FROM one",
	"BigQuery": "SELECT %s FROM `project.shop.one`",
}

type valueCase struct{ dialect, sql, want string }

func valueCases(t testing.TB) (cases []valueCase) {
	file, err := os.ReadFile("testdata/values.txt")
	if err != nil {
		t.Fatal(err)
	}
	var dialect string
	for line := range strings.Lines(string(file)) {
		if strings.HasPrefix(line, "[") {
			dialect = strings.Trim(line, "[]\n")
		} else if at := strings.LastIndex(line, " =>"); at >= 0 {
			cases = append(cases, valueCase{dialect, fmt.Sprintf(frames[dialect], line[:at]), strings.TrimSpace(line[at+3:])})
		}
	}
	return cases
}

var trailingZeros = regexp.MustCompile(`\.0+$|(\.\d*[1-9])0+$`)

// valueOf writes the value of a statement as the other dialects would.
func valueOf(t *testing.T, conn *pgconn.PgConn, sql string, arguments ...[]byte) string {
	result := conn.ExecParams(t.Context(), sql, arguments, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err.Error()
	}
	value := result.Rows[0][0]
	switch oid := result.FieldDescriptions[0].DataTypeOID; {
	case value == nil:
		return "NULL"
	case oid == pgtype.BoolOID:
		return map[string]string{"t": "1", "f": "0"}[string(value)]
	case oid == pgtype.NumericOID:
		return trailingZeros.ReplaceAllString(string(value), "$1")
	}
	return string(value)
}

func TestExpressionsKeepTheirValues(t *testing.T) {
	conn := pgtest.NewDB(t, setup).Connect(t).PgConn()
	for _, c := range valueCases(t) {
		got := Translate(c.sql, shop)
		if got.Dialect != c.dialect || got.Doubt != "" {
			t.Errorf("%s\ngot %+v, want %s and no doubt", c.sql, got, c.dialect)
		} else if value := valueOf(t, conn, got.SQL); value != c.want {
			t.Errorf("%s\n%s\ngot %q, want %q", c.sql, got.SQL, value, c.want)
		}
	}
}

func TestParametersKeepAType(t *testing.T) {
	conn := pgtest.NewDB(t, setup).Connect(t).PgConn()
	for _, c := range []struct{ dialect, sql, argument, want string }{
		{"MySQL", "GREATEST($1, seven)", "10", "10"},
		{"MySQL", "DATE_SUB(jan31, INTERVAL -$1 DAY)", "1", "2024-02-01"},
		{"MySQL", "SUBSTRING(word, $1)", "-2", "lo"},
		{"MySQL", "seven / $1", "3.5", "2"},
		{"SQLite", "MIN(seven, $1)", "10", "7"},
		{"T-SQL", "DATEADD(day, -$1, jan31)", "1", "2024-01-30"},
		{"T-SQL", "DATEDIFF(month, $1, jan31)", "2023-12-31", "1"},
		{"T-SQL", "'%' + $1 + '%'", "a", "%a%"},
		{"BigQuery", "SAFE_DIVIDE(seven, $1)", "3.5", "2"},
	} {
		got := Translate(fmt.Sprintf(frames[c.dialect], c.sql), shop)
		if value := valueOf(t, conn, got.SQL, []byte(c.argument)); value != c.want || got.Doubt != "" {
			t.Errorf("%s\n%+v\ngot %q, want %q", c.sql, got, value, c.want)
		}
	}
}

func TestAShortDayIsStillADay(t *testing.T) {
	conn := pgtest.NewDB(t, setup+`
		CREATE TABLE spring AS SELECT timestamptz '2024-03-10 00:00-05' AS before, timestamptz '2024-03-17 00:00-04' AS after`,
	).Connect(t).PgConn()
	valueOf(t, conn, "SELECT set_config('TimeZone', 'America/New_York', false)")
	for _, call := range []string{"DATEDIFF(week, before, after)", "TIMESTAMPDIFF(WEEK, before, after)"} {
		sql := Translate("SELECT "+call+" FROM spring", shop).SQL
		if got := valueOf(t, conn, sql); got != "1" {
			t.Errorf("%s\ngot %q, want 1", sql, got)
		}
	}
}

func TestReservedWordsCoverTheServers(t *testing.T) {
	conn := pgtest.NewDB(t, "").Connect(t).PgConn()
	words := valueOf(t, conn, "SELECT string_agg(word, ' ') FROM pg_get_keywords() WHERE catcode IN ('R', 'T')")
	for word := range strings.FieldsSeq(words) {
		if got := quoteName(word); got != sqltext.QuoteIdent(word) && got == word {
			t.Errorf("%s is not quoted", word)
		}
	}
}
