package reports_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/reports"
	"github.com/retrysim/retrysim/reports/internal/sample"
)

func export(w io.Writer, times int) *reports.JSONLines {
	sink := reports.NewJSONLines(w, sample.Setup())
	for range times {
		for _, e := range sample.Events() {
			sink.Observe(&e)
		}
	}
	return sink
}

func read(text string) (entries []reports.Entry, err error) {
	for e, err := range reports.ReadJSONLines(strings.NewReader(text)) {
		if err != nil {
			return entries, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func TestVersion1IsWrittenAndRead(t *testing.T) {
	fixture, err := os.ReadFile("testdata/v1/journal.jsonl")
	require.NoError(t, err)
	var out bytes.Buffer
	require.NoError(t, export(&out, 1).Close())
	assert.Equal(t, string(fixture), out.String())

	entries, err := read(string(fixture))
	require.NoError(t, err)
	require.Len(t, entries, len(sample.Events()))
	assert.Equal(t, reports.Entry{
		Seq: 7, At: 7 * time.Millisecond, Kind: "breaker-changed",
		Fields: map[string]string{"client": `web "shop"`, "instance": "2", "breaker": "0", "state": "half-open"},
	}, entries[6])
	assert.Equal(t, "service=orders replica=4 depth=6", entries[10].Detail())
}

func TestBadJournalsAreRefused(t *testing.T) {
	const header = `{"format":"retrysim-journal","version":1}` + "\n"
	for text, want := range map[string]string{
		``:              "not a retrysim journal",
		`{"version":1}`: "not a retrysim journal",
		`{"format":"retrysim-journal","version":2}`: "version 2, and this retrysim reads up to version 1",
		`{"format":"retrysim-journal"}`:             "version 0",
		header + `{"seq":1,"at_`:                    "line 2 of the journal: unexpected EOF",
		header + `{"seq":1}`:                        "line 2 of the journal: an event needs",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want)
	}
}

var errFull = errors.New("disk full")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestJSONLinesStreamsAndReportsAFailedWrite(t *testing.T) {
	var out bytes.Buffer
	sink := export(&out, 200)
	streamed := out.Len()
	require.NoError(t, sink.Close())
	assert.Greater(t, streamed, out.Len()*9/10)

	for _, times := range []int{0, 200} {
		assert.ErrorIs(t, export(fullDisk{}, times).Close(), errFull)
	}
}
