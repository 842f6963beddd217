package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxRows        = 2000    // read of one table
	maxCells       = 8000    // read of one table
	maxValue       = 60      // characters; longer values are prose, and are dropped
	maxExample     = 32      // characters
	maxKeys        = 16      // of a JSON column
	maxCategories  = 8       // distinct values that are all shown
	maxKeptBytes   = 8 << 20 // in one Schema, past which only examples are kept
	tablesPerQuery = 8
)

// sample holds what was seen in a table's first rows.
type sample map[*column]seen

// seen lists a column's distinct values, or its JSON keys, most frequent first.
type seen struct {
	values   []string
	category bool // there are few values, and they repeat
	more     bool // the table has rows beyond those read
}

func (s sample) incomplete() bool {
	for _, column := range s {
		return column.more
	}
	return false
}

func (c *column) isJSON() bool { return c.typ == "jsonb" || c.typ == "json" }

var secretName = regexp.MustCompile(`(?i)passw|secret|token|api_?key|private_?key`)

func (c *column) sampled() bool {
	isText := slices.Contains([]string{"text", "varchar", "bpchar", "name", "citext"}, c.typ)
	return (isText || c.isJSON()) && !secretName.MatchString(c.name)
}

func (s seen) note(c *column, level detail) string {
	prefix, count := "e.g. ", 0
	switch {
	case level <= noExamples:
	case c.isJSON():
		prefix, count = "keys ", maxKeys
	case s.category:
		count = maxCategories
	case level == allExamples && len(s.values) <= 3:
		count = 3
	case level == allExamples:
		count = 2
	}
	var examples []string
	for _, value := range s.values {
		if len(examples) < count && utf8.RuneCountInString(value) <= maxExample {
			examples = append(examples, value)
		}
	}
	if len(examples) == 0 {
		return ""
	}
	return prefix + join(examples, ", ", literal)
}

// unfitSQL lists the relations not to sample: those whose rows may differ from
// one connection to the next, those that a reader would wait for, and the
// ancestors of both.
var unfitSQL = qualify(`
WITH RECURSIVE unfit(oid) AS (
  SELECT oid FROM @pg_class WHERE oid >= '16384' AND (relrowsecurity OR relkind = 'f' OR relpersistence = 't')
  UNION SELECT coalesce((SELECT indrelid FROM @pg_index WHERE indexrelid = relation), relation) FROM @pg_lock_status()
    WHERE mode = 'AccessExclusiveLock' AND database = (SELECT oid FROM @pg_database WHERE datname = @current_database())
  UNION SELECT inhparent FROM @pg_inherits JOIN unfit ON inhrelid = unfit.oid)
SELECT oid FROM unfit`)

func unfitTables(ctx context.Context, db Querier) (oids map[string]bool, err error) {
	rows, err := db.Query(ctx, unfitSQL)
	oids = map[string]bool{}
	for _, row := range rows {
		oids[row[0]] = true
	}
	return oids, err
}

// brokenConnection tells a cancelled question or a lost connection from the fault of a table.
func brokenConnection(ctx context.Context, db Querier) error {
	_, err := db.Query(ctx, "SELECT 1")
	return err
}

// addSamples gives each excerpt its table's sample, reading those not yet read.
// If two connections read a table at once, both use the sample stored first.
func (s *Schema) addSamples(ctx context.Context, db Querier, shown []excerpt) error {
	var unread []*table
	for _, e := range shown {
		if e.sample.Load() == nil && e.kind != "v" && slices.ContainsFunc(e.columns, (*column).sampled) {
			unread = append(unread, e.table)
		}
	}
	if err := s.readFit(ctx, db, unread); err != nil {
		return err
	}
	for i, e := range shown {
		if values := e.sample.Load(); values != nil {
			shown[i].values = *values
		}
	}
	return nil
}

func (s *Schema) readFit(ctx context.Context, db Querier, tables []*table) error {
	if len(tables) == 0 {
		return nil
	}
	unfit, err := unfitTables(ctx, db)
	if err != nil {
		return err
	}
	var fit []*table
	for _, t := range tables {
		if unfit[t.oid] {
			s.keep(t, nil)
		} else {
			fit = append(fit, t)
		}
	}
	for batch := range slices.Chunk(fit, tablesPerQuery) {
		if err := s.read(ctx, db, batch); err != nil {
			return err
		}
	}
	return nil
}

// read samples tables in one query or, if that fails, one by one.
func (s *Schema) read(ctx context.Context, db Querier, tables []*table) error {
	rows, err := db.Query(ctx, join(tables, " UNION ALL ", (*table).sampleSQL))
	if err != nil {
		if err := brokenConnection(ctx, db); err != nil {
			return err
		}
		rows = nil
	}
	for _, t := range tables {
		if err == nil || len(tables) == 1 {
			s.keep(t, rows)
		} else if err := s.read(ctx, db, []*table{t}); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) sampledColumns() []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return !c.sampled() })
}

var (
	rowsSQL = qualify(`(SELECT %s::@oid, @array_to_json(ARRAY[%s]) FROM %s t LIMIT %d)`)
	textSQL = qualify(`@left(t.%s::@text, %d)`)
	jsonSQL = qualify(`CASE WHEN @pg_column_size(t.%[1]s) < 16384 AND @%[2]s_typeof(t.%[1]s) = 'object' THEN
		@array_to_string(ARRAY(SELECT @left(k, %[3]d) FROM @%[2]s_object_keys(t.%[1]s) k LIMIT %[4]d), @chr(31)) END`)
)

// sampleSQL selects the table's oid and a JSON array of cells for each of its
// first rows. The cell of a JSON column has its keys, parted by U+001F.
func (t *table) sampleSQL() string {
	cells := join(t.sampledColumns(), ", ", func(c *column) string {
		if c.isJSON() {
			return fmt.Sprintf(jsonSQL, c.name, c.typ, maxValue+1, maxKeys)
		}
		return fmt.Sprintf(textSQL, c.name, maxValue+1)
	})
	return fmt.Sprintf(rowsSQL, t.oid, cells, t.path, t.sampledRows())
}

func (t *table) sampledRows() int {
	width := 0
	for _, c := range t.sampledColumns() {
		if width++; c.isJSON() {
			width += maxKeys - 1
		}
	}
	return min(maxRows, 1+maxCells/width)
}

// keep stores the sample of t that is among rows.
func (s *Schema) keep(t *table, rows [][]string) {
	columns := t.sampledColumns()
	values, read := make([][]string, len(columns)), 0
	for _, row := range rows {
		var cells []string
		if row[0] != t.oid || json.Unmarshal([]byte(row[1]), &cells) != nil {
			continue
		}
		read++
		for i, cell := range cells {
			if columns[i].isJSON() {
				values[i] = append(values[i], strings.Split(cell, "\x1f")...)
			} else {
				values[i] = append(values[i], cell)
			}
		}
	}
	kept := sample{}
	for i, c := range columns {
		found := tally(values[i])
		found.more = read == t.sampledRows()
		if s.keptBytes.Add(int64(len(strings.Join(found.values, "")))) > maxKeptBytes {
			found.values = slices.Clone(found.values[:min(maxKeys, len(found.values))])
		}
		kept[c] = found
	}
	t.sample.CompareAndSwap(nil, &kept)
}

func tally(values []string) seen {
	counts, total := map[string]int{}, 0
	for _, value := range values {
		if value != "" && utf8.RuneCountInString(value) <= maxValue {
			counts[value]++
			total++
		}
	}
	few := len(counts) <= maxCategories && 3*total >= 4*len(counts)
	return seen{values: best(slices.Sorted(maps.Keys(counts)), counts), category: few}
}
