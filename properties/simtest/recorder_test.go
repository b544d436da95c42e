package simtest_test

import (
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A recorder is a test whose failure is only noted.
type recorder struct {
	testing.TB
	name         string
	errors, logs string
}

// observe runs body as the test of that name.
func observe(t *testing.T, name string, body func(testing.TB)) *recorder {
	r, ended := &recorder{TB: t, name: name}, make(chan struct{})
	go func() {
		defer close(ended)
		body(r)
	}()
	<-ended
	return r
}

func (r *recorder) Name() string                      { return r.name }
func (r *recorder) Error(args ...any)                 { r.errors += fmt.Sprintln(args...) }
func (r *recorder) Errorf(format string, args ...any) { r.Error(fmt.Sprintf(format, args...)) }
func (r *recorder) Fatal(args ...any)                 { r.Error(args...); runtime.Goexit() }
func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }
func (r *recorder) Logf(format string, args ...any)   { r.logs += fmt.Sprintf(format+"\n", args...) }

// plainRun gives a test an empty folder to work in, and no flags or variables but those that it sets.
func plainRun(t *testing.T) {
	t.Chdir(t.TempDir())
	setFlag(t, "test.short", "false")
	for _, name := range []string{"seeds", "seed", "replay"} {
		setFlag(t, "retrysim."+name, "")
		t.Setenv("RETRYSIM_"+strings.ToUpper(name), "")
	}
}

func setFlag(t *testing.T, name, value string) {
	before := flag.Lookup(name).Value.String()
	require.NoError(t, flag.Set(name, value))
	t.Cleanup(func() { require.NoError(t, flag.Set(name, before)) })
}
