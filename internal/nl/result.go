package nl

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"pgjury/ensemble"
	"pgjury/internal/sandbox"
)

// A preview has at most this many rows, columns, and characters of a value.
const (
	previewRows    = 5
	previewColumns = 12
	previewValue   = 60
)

// result takes in the rows of a trial.
type result struct {
	values     bool     // the preview may show them
	unlabelled bool     // nor the names of columns, which may hold a masked value
	columns    []string // nil until the statement runs
	hasher     ensemble.Hasher
	rows       int
	shown      []string
}

func (r *result) start(columns sandbox.Columns) {
	r.columns = []string{}
	for i, column := range columns {
		if r.columns = append(r.columns, string(column.Name)); r.unlabelled {
			r.columns[i] = fmt.Sprint("column ", i+1)
		}
		switch column.DataTypeOID {
		case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
			r.hasher.Numeric = append(r.hasher.Numeric, true)
		default:
			r.hasher.Numeric = append(r.hasher.Numeric, false)
		}
	}
}

func (r *result) add(row [][]byte) {
	r.hasher.Add(row)
	if r.rows++; !r.values || r.rows > previewRows {
		return
	}
	cells := make([]string, len(row))
	for i, value := range row {
		if cells[i] = "NULL"; value != nil {
			cells[i] = strings.Join(strings.Fields(fmt.Sprintf("%.*s", previewValue, value)), " ")
		}
	}
	r.shown = append(r.shown, previewLine(cells))
}

// preview withholds even the exact number of rows along with the values,
// since a query can make that number any value it likes.
func (r *result) preview() string {
	count := countRows(r.rows)
	switch {
	case r.rows == 0:
		count = "(no rows)"
	case r.rows == 1:
		count = "(1 row)"
	case !r.values:
		count = "(several rows)"
	}
	return strings.Join(append(append([]string{previewLine(r.columns)}, r.shown...), count), "\n")
}

func countRows(n int) string { return fmt.Sprintf("(%d rows)", n) }

func previewLine(cells []string) string {
	if len(cells) > previewColumns {
		cells = append(cells[:previewColumns:previewColumns], "…")
	}
	return strings.Join(cells, " | ")
}
