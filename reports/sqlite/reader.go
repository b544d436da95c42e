package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/retrysim/retrysim/reports"
	"github.com/retrysim/retrysim/reports/internal/record"
)

// Newest returns up to n events of the journal at path, newest first, from those
// whose Seq is below before. With before 0 it starts at the last; pass a page's
// last Seq for the next page, and stop at Seq 1. It refuses a newer version.
func Newest(ctx context.Context, path string, before int64, n int) ([]reports.Entry, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err // SQLite would not say why
	}
	entries, err := newest(ctx, path, before, n)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return entries, nil
}

func newest(ctx context.Context, path string, before int64, n int) ([]reports.Entry, error) {
	db, err := open(path, "mode=ro")
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	var id, version int
	if err := db.QueryRowContext(ctx, "SELECT * FROM pragma_application_id, pragma_user_version").Scan(&id, &version); err != nil {
		return nil, err
	}
	if id != applicationID {
		return nil, errors.New("not a retrysim journal")
	}
	if err := record.CheckVersion(version); err != nil {
		return nil, err
	}
	if before == 0 {
		before = math.MaxInt64
	}
	rows, err := db.QueryContext(ctx, "SELECT * FROM events WHERE seq < ? ORDER BY seq DESC LIMIT ?", before, max(0, n))
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	return scan(rows)
}

// scan goes by the file's own columns, since other releases may have had more or fewer.
func scan(rows *sql.Rows) ([]reports.Entry, error) {
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var e reports.Entry
	values := make([]sql.NullString, len(columns))
	into := []any{&e.Seq, &e.At, &e.Kind}
	for i := len(into); i < len(columns); i++ {
		into = append(into, &values[i])
	}
	var entries []reports.Entry
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		e.Fields = map[string]string{}
		for i, v := range values {
			if v.Valid {
				e.Fields[columns[i]] = v.String
			}
		}
		for _, f := range record.Fields {
			if v, ok := e.Fields[f.Name]; ok && f.Type == record.Flag {
				e.Fields[f.Name] = strconv.FormatBool(v != "0")
			}
		}
		entries = append(entries, e)
	}
	return entries, rows.Err()
}
