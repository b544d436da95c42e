package simtest

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

const (
	seedsFlag  = "retrysim.seeds"
	seedFlag   = "retrysim.seed"
	replayFlag = "retrysim.replay"
)

var flags = map[string]*string{
	seedsFlag:  flag.String(seedsFlag, "", "retrysim: make `N` runs in each check"),
	seedFlag:   flag.String(seedFlag, "", "retrysim: run only seed `N`"),
	replayFlag: flag.String(replayFlag, "", "retrysim: run only this replay `FILE`"),
}

// A request is what the person who runs the tests asks for.
type request struct {
	seeds  int
	seed   *uint64
	replay string
}

// readRequest ignores the environment if any flag is given, so that a printed command means one thing.
func readRequest() (r request, err error) {
	get := func(name string) (source, value string) {
		source = strings.ToUpper(strings.ReplaceAll(name, ".", "_"))
		return source, os.Getenv(source)
	}
	if *flags[seedsFlag]+*flags[seedFlag]+*flags[replayFlag] != "" {
		get = func(name string) (source, value string) { return "-" + name, *flags[name] }
	}
	if source, value := get(seedsFlag); value != "" {
		if r.seeds, err = strconv.Atoi(value); err != nil || r.seeds < 1 {
			return r, fmt.Errorf("%s must be a whole number from 1, not %q", source, value)
		}
	}
	if source, value := get(seedFlag); value != "" {
		seed, err := strconv.ParseUint(value, 10, 64)
		if err != nil {
			return r, fmt.Errorf("%s must be a whole number from 0, not %q", source, value)
		}
		r.seed = &seed
	}
	_, r.replay = get(replayFlag)
	return r, nil
}

// goTest returns the command that runs just one test, from anywhere in its module.
func goTest(test, flagName, value string) string {
	words := []string{"go", "test"}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, s := range build.Settings {
			if s.Key == "-tags" || s.Key == "-ldflags" {
				words = append(words, s.Key+"="+s.Value)
			}
		}
		if pkg, ok := strings.CutSuffix(build.Path, ".test"); ok && pkg != "command-line-arguments" {
			words = append(words, pkg)
		}
	}
	levels := strings.Split(test, "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	return shellescape.QuoteCommand(append(words, "-run", strings.Join(levels, "/"), "-"+flagName+"="+value))
}
