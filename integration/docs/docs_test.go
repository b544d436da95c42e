// Package docs runs what the manual shows.
package docs

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/integration/internal/checkout"
)

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func eachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	root := checkout.Root(t)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, path := range append(pages, filepath.Join(root, "README.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) { check(t, path, read(t, path)) })
	}
}

func blocks(text, language string) []string {
	var found []string
	for _, m := range regexp.MustCompile("(?ms)^ *```"+language+"\n(.*?)^ *```$").FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestGoSnippetsAreTestedCode(t *testing.T) {
	var tested strings.Builder
	root := checkout.Root(t)
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		inExamples := strings.HasPrefix(path, filepath.Join(root, "examples"))
		if strings.HasSuffix(path, "_test.go") || inExamples && strings.HasSuffix(path, ".go") {
			tested.WriteString(words(read(t, path)))
		}
		return err
	}))
	eachPage(t, func(t *testing.T, _, text string) {
		for _, snippet := range blocks(text, "go") {
			assert.True(t, strings.Contains(tested.String(), words(snippet)), "no test has:\n%s", snippet)
		}
	})
}

func TestScenariosLoad(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, block := range blocks(text, "yaml") {
			if strings.HasPrefix(block, "version:") {
				_, err := scenario.Parse(path, []byte(block), scenario.Options{})
				assert.NoError(t, err)
			}
		}
	})
}

// A page's commands run in order, in one folder.
func TestCommandsRun(t *testing.T) {
	path := "PATH=" + filepath.Dir(checkout.Build(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	eachPage(t, func(t *testing.T, _, text string) {
		dir := t.TempDir()
		for line := range strings.Lines(strings.ReplaceAll(strings.Join(blocks(text, "sh"), ""), "\\\n", " ")) {
			if !strings.HasPrefix(line, "retrysim ") {
				continue
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), path)
			out, err := cmd.CombinedOutput()
			if exit, ok := errors.AsType[*exec.ExitError](err); strings.HasSuffix(line, "# exits 1\n") {
				assert.True(t, ok && exit.ExitCode() == 1, "%s%s", line, out)
			} else {
				assert.NoError(t, err, "%s%s", line, out)
			}
		}
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	code := regexp.MustCompile("(?s)```.*?```")
	eachPage(t, func(t *testing.T, path, text string) {
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			if _, err := os.Stat(target); assert.NoError(t, err) && m[2] != "" {
				assert.Contains(t, anchors(read(t, target)), m[2], m[0])
			}
		}
	})
}

func anchors(text string) []string {
	var found []string
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		found = append(found, "#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return found
}
