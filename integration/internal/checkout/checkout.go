// Package checkout lets tests use the repository as a user would.
package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the folder of the main module.
func Root(t testing.TB) string {
	t.Helper()
	return strings.TrimSpace(Run(t, ".", nil, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/retrysim/retrysim"))
}

// Build compiles the command line, and returns the binary's path.
func Build(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "retrysim")
	Run(t, Root(t), nil, "go", "build", "-o", binary, "./cmd/retrysim")
	return binary
}

// Run returns the standard output of a command that must succeed. env adds to the environment.
func Run(t testing.TB, dir string, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return string(out)
}
