package main

import (
	"errors"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"
)

// exits is the script command `exits STATUS retrysim ARGS...`.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

var progressLine = regexp.MustCompile(`(?m)^\d+ of \d+ (virtual seconds|runs|seeds)\n`)

// quiet is the script command `! stderr .`, but for the progress that a slow machine shows.
func quiet(ts *testscript.TestScript, _ bool, _ []string) {
	if rest := progressLine.ReplaceAllString(ts.ReadFile("stderr"), ""); rest != "" {
		ts.Fatalf("standard error has more than progress: %q", rest)
	}
}
