// Package catalog reads what a role may see of a database and writes it as
// text for a model.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Querier runs trusted SQL on a client's connection, as the client's role and
// under its search_path. Parameters and results are text, and NULL is "". Each
// call is read-only and time-limited, and a failure does not affect the next.
type Querier interface {
	Query(ctx context.Context, sql string, args ...string) ([][]string, error)
}

var operator = regexp.MustCompile(` (=|<>|>=|>|<|!~) `)

// qualify makes our SQL independent of the client's search_path: "@" stands
// for "pg_catalog.", and so does the schema of every operator set in spaces.
// Apply it before splicing in any name.
func qualify(sql string) string {
	return strings.ReplaceAll(operator.ReplaceAllString(sql, " OPERATOR(@$1) "), "@", "pg_catalog.")
}

// Every new version of a catalog row has a new xmin or, within a transaction,
// a new ctid, whereas VACUUM and ANALYZE write pg_class in place. Objects that
// users make have an oid of 16384 or more. Roles are shared between databases
// and hide their xmin, so those in effect are listed instead.
var versionSQL = qualify(`
SELECT @md5(@concat_ws(' ', current_user, @current_setting('search_path'),
  @sum(@hashtidextended(ctid, xmin::@text::@int8)) FILTER (WHERE NOT (rel = ANY (
    SELECT oid FROM @pg_class WHERE oid >= '16384' AND relpersistence = 't' AND @pg_is_other_temp_schema(relnamespace)))),
  (SELECT CASE WHEN @bool_or(rolsuper AND rolname = current_user) THEN 'superuser'
          ELSE @string_agg(@concat(oid, rolbypassrls), '' ORDER BY oid) END
   FROM @pg_roles WHERE @pg_has_role(oid, 'USAGE'))))
FROM (      SELECT oid, xmin, ctid FROM @pg_class WHERE oid >= '16384'
  UNION ALL SELECT attrelid, xmin, ctid FROM @pg_attribute WHERE attrelid >= '16384'
  UNION ALL SELECT objoid, xmin, ctid FROM @pg_description WHERE objoid >= '16384'
  UNION ALL SELECT conrelid, xmin, ctid FROM @pg_constraint WHERE oid >= '16384'
  UNION ALL SELECT ev_class, xmin, ctid FROM @pg_rewrite WHERE oid >= '16384'
  UNION ALL SELECT polrelid, xmin, ctid FROM @pg_policy
  UNION ALL SELECT oid, xmin, ctid FROM @pg_enum
  UNION ALL SELECT oid, xmin, ctid FROM @pg_cast WHERE oid >= '16384'
  UNION ALL SELECT oid, xmin, ctid FROM @pg_operator WHERE oid >= '16384'
  UNION ALL SELECT oid, xmin, ctid FROM @pg_proc WHERE oid >= '16384' AND NOT @pg_is_other_temp_schema(pronamespace)
  UNION ALL SELECT oid, xmin, ctid FROM @pg_type WHERE oid >= '16384' AND NOT @pg_is_other_temp_schema(typnamespace)
  UNION ALL SELECT oid, xmin, ctid FROM @pg_namespace WHERE NOT @starts_with(nspname, 'pg_')
) AS entry(rel, xmin, ctid)`)

// Version returns a token that changes with the session's role and search_path
// and with any object or privilege that the session could use, its own temporary
// tables and uncommitted DDL included. Other sessions' temporary tables, VACUUM
// and ANALYZE leave it alone.
func Version(ctx context.Context, db Querier) (string, error) {
	rows, err := db.Query(ctx, versionSQL)
	if err != nil {
		return "", fmt.Errorf("reading the schema version: %w", err)
	}
	if len(rows) != 1 {
		return "", errors.New("reading the schema version: the server sent no row")
	}
	return rows[0][0], nil
}

// A row that a later transaction has replaced or deleted has a recent xmax. A
// relation's row changes for many reasons, so only a new name counts there.
var staleSQL = qualify(`
SELECT FROM (
            SELECT xmax FROM @pg_proc WHERE oid >= '16384' AND NOT @pg_is_other_temp_schema(pronamespace)
  UNION ALL SELECT xmax FROM @pg_rewrite WHERE oid >= '16384'
  UNION ALL SELECT xmax FROM @pg_class WHERE oid >= '16384' AND relpersistence <> 't' AND relkind = ANY ('{r,p,v,m,f}')
    AND xmax <> '0'::@xid AND @strpos(oid::@regclass::@text, @quote_ident(relname)) = 0
) AS entry(replacer)
WHERE replacer <> '0'::@xid AND @age(@pg_snapshot_xmin(@pg_current_snapshot())::@xid) >= @age(replacer) LIMIT 1`)

// Stale reports whether a function or view has been redefined, or a relation
// renamed or dropped, since the transaction's snapshot. Under REPEATABLE READ,
// queries of the catalog still see the old one while the server runs the new.
func Stale(ctx context.Context, db Querier) (bool, error) {
	rows, err := db.Query(ctx, staleSQL)
	return len(rows) > 0, err
}
