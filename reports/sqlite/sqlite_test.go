package sqlite_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/reports/sqlite"
)

func Example() {
	dir, err := os.MkdirTemp("", "journal")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "run.db")

	// A run passes its own setup and events to the sinks in its options.
	w, err := sqlite.Create(path, &journal.Setup{Services: []journal.Service{{Name: "orders"}}})
	if err != nil {
		panic(err)
	}
	w.Observe(&journal.Event{At: time.Second, Kind: journal.QueueChanged, Depth: 3})
	if err := w.Close(); err != nil {
		panic(err)
	}

	page, err := sqlite.Newest(context.Background(), path, 0, 100)
	if err != nil {
		panic(err)
	}
	fmt.Println(page[0].At, page[0].Kind, page[0].Fields)
	// Output: 1s queue-changed map[depth:3 replica:0 service:orders]
}

var setup = &journal.Setup{Services: []journal.Service{{Name: "orders"}}}

func fill(t *testing.T, path string, events int) *sqlite.Writer {
	t.Helper()
	w, err := sqlite.Create(path, setup)
	require.NoError(t, err)
	for range events {
		w.Observe(&journal.Event{Kind: journal.QueueChanged})
	}
	return w
}

func TestPagesRunFromNewestToFirst(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.db")
	require.NoError(t, fill(t, path, 240).Close())
	var pages [][2]int64
	for before := int64(0); before != 1; {
		page, err := sqlite.Newest(t.Context(), path, before, 100)
		require.NoError(t, err)
		before = page[len(page)-1].Seq
		pages = append(pages, [2]int64{page[0].Seq, before})
	}
	assert.Equal(t, [][2]int64{{240, 141}, {140, 41}, {40, 1}}, pages)
}

func TestOnlyCloseReplacesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "run.db")
	require.NoError(t, fill(t, path, 1).Close())
	last := func() int64 {
		page, err := sqlite.Newest(t.Context(), path, 0, 1)
		require.NoError(t, err)
		return page[0].Seq
	}

	w := fill(t, path, 2)
	require.NoError(t, w.Discard())
	require.ErrorIs(t, w.Close(), os.ErrClosed)
	assert.EqualValues(t, 1, last())

	w = fill(t, path, 2)
	assert.EqualValues(t, 1, last())
	require.NoError(t, w.Close())
	require.NoError(t, w.Discard())
	assert.EqualValues(t, 2, last())

	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestErrorsNameTheCause(t *testing.T) {
	dir := t.TempDir()
	_, err := sqlite.Create(filepath.Join(dir, "missing", "run.db"), setup)
	require.ErrorIs(t, err, os.ErrNotExist)
	_, err = sqlite.Newest(t.Context(), filepath.Join(dir, "missing.db"), 0, 1)
	require.ErrorIs(t, err, os.ErrNotExist)
	_, err = sqlite.Newest(t.Context(), "sqlite_test.go", 0, 1)
	require.ErrorContains(t, err, "not a database")

	folder := filepath.Join(dir, "folder.db")
	require.NoError(t, os.Mkdir(folder, 0o755))
	require.ErrorContains(t, fill(t, folder, 1).Close(), "writing the journal "+folder)

	for change, want := range map[string]string{
		"PRAGMA user_version = 2":   "version 2, and this retrysim reads up to version 1",
		"PRAGMA application_id = 0": "not a retrysim journal",
	} {
		path := filepath.Join(dir, "changed.db")
		require.NoError(t, fill(t, path, 1).Close())
		db, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		_, err = db.ExecContext(t.Context(), change)
		require.NoError(t, err)
		require.NoError(t, db.Close())
		_, err = sqlite.Newest(t.Context(), path, 0, 1)
		assert.ErrorContains(t, err, want)
	}
}
