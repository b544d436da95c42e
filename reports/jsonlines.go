package reports

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/reports/internal/record"
)

const journalFormat = "retrysim-journal"

type journalHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Seed    uint64 `json:"seed,string"`
}

// JSONLines is a [journal.Sink] that writes a header line, and then one line for each event.
type JSONLines struct {
	w     *bufio.Writer // keeps its first error for Close
	setup *journal.Setup
	seq   int64
}

// NewJSONLines returns a sink that streams the run described by setup to w.
func NewJSONLines(w io.Writer, setup *journal.Setup) *JSONLines {
	j := &JSONLines{w: bufio.NewWriterSize(w, 1<<16), setup: setup}
	_ = json.NewEncoder(j.w).Encode(journalHeader{journalFormat, record.Version, setup.Seed})
	return j
}

// Kinds returns every kind.
func (j *JSONLines) Kinds() journal.KindSet { return journal.AllKinds }

// Observe writes one event. After a failed write it does nothing, and Close reports why.
func (j *JSONLines) Observe(e *journal.Event) {
	j.seq++
	b := strconv.AppendInt(append(j.w.AvailableBuffer(), `{"seq":`...), j.seq, 10)
	b = strconv.AppendInt(append(b, `,"at_ns":`...), int64(e.At), 10)
	b = appendString(append(b, `,"kind":`...), e.Kind.String())
	for _, f := range record.Fields {
		if !f.Kinds.Has(e.Kind) {
			continue
		}
		v := f.Get(j.setup, e)
		if v.Absent {
			continue
		}
		b = append(append(append(b, `,"`...), f.Name...), `":`...)
		switch f.Type {
		case record.Int:
			b = strconv.AppendInt(b, v.Int, 10)
		case record.Flag:
			b = strconv.AppendBool(b, v.Int != 0)
		case record.Text:
			b = appendString(b, v.Text)
		}
	}
	_, _ = j.w.Write(append(b, "}\n"...))
}

func appendString(b []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always encodes
	return append(b, quoted...)
}

// Close writes what is still buffered, and returns the first error of any write. It leaves the writer open.
func (j *JSONLines) Close() error {
	if err := j.w.Flush(); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	return nil
}

// An Entry is one event of an exported journal.
type Entry struct {
	Seq  int64 // from 1
	At   time.Duration
	Kind string
	// Fields holds the other fields that the event has, by name. A flag is "true" or "false".
	Fields map[string]string
}

// ReadJSONLines streams the entries of a journal. An error ends it; a newer version is one.
func ReadJSONLines(r io.Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		d := json.NewDecoder(r)
		d.UseNumber()
		if err := readHeader(d); err != nil {
			yield(Entry{}, err)
			return
		}
		for line := 2; ; line++ {
			e, err := readEntry(d)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(Entry{}, fmt.Errorf("line %d of the journal: %w", line, err))
				return
			}
			if !yield(e, nil) {
				return
			}
		}
	}
}

func readHeader(d *json.Decoder) error {
	var h journalHeader
	if err := d.Decode(&h); err != nil {
		return fmt.Errorf("not a retrysim journal: line 1: %w", err)
	}
	if h.Format != journalFormat {
		return fmt.Errorf("not a retrysim journal: line 1 lacks the format %q", journalFormat)
	}
	return record.CheckVersion(h.Version)
}

func readEntry(d *json.Decoder) (Entry, error) {
	var values map[string]any
	if err := d.Decode(&values); err != nil {
		return Entry{}, err
	}
	fields := make(map[string]string, len(values))
	for name, v := range values {
		fields[name] = fmt.Sprint(v)
	}
	seq, seqErr := strconv.ParseInt(fields["seq"], 10, 64)
	at, atErr := strconv.ParseInt(fields["at_ns"], 10, 64)
	kind := fields["kind"]
	if seqErr != nil || atErr != nil || kind == "" {
		return Entry{}, errors.New("an event needs a whole seq, a whole at_ns and a kind")
	}
	delete(fields, "seq")
	delete(fields, "at_ns")
	delete(fields, "kind")
	return Entry{Seq: seq, At: time.Duration(at), Kind: kind, Fields: fields}, nil
}
