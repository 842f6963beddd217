package catalog

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"
)

// Conn is a Querier on a connection that is not a client's, and so needs no sandbox.
type Conn struct{ *pgconn.PgConn }

// Query implements Querier.
func (c Conn) Query(ctx context.Context, sql string, args ...string) (rows [][]string, err error) {
	var params [][]byte
	for _, arg := range args {
		params = append(params, []byte(arg))
	}
	result := c.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	for _, cells := range result.Rows {
		var row []string
		for _, cell := range cells {
			row = append(row, string(cell))
		}
		rows = append(rows, row)
	}
	return rows, result.Err
}
