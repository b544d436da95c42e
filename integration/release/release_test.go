// Package release tries the last commit as a new user would, outside the checkout.
package release

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/integration/internal/checkout"
)

const module = "github.com/retrysim/retrysim"

// fromGit returns an environment in which the Go tool fetches the module from a
// local repository of the last commit, and that repository's only commit.
func fromGit(t *testing.T) (env []string, commit string) {
	repository := t.TempDir()
	checkout.Run(t, checkout.Root(t), []string{"TO=" + repository}, "sh", "-ec", `
		git archive HEAD | tar -x -C "$TO"
		cd "$TO" && git init -q -b main && git add -A
		git -c user.name=test -c user.email=test@example.invalid commit -qm release`)
	return []string{
		"GOPRIVATE=" + module, "GOFLAGS=-mod=mod", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, strings.TrimSpace(checkout.Run(t, repository, nil, "git", "rev-parse", "HEAD"))
}

func requireMainJob(t *testing.T, binary string) {
	dir := t.TempDir()
	out := checkout.Run(t, dir, nil, binary, "run")
	for _, property := range []string{"no-duplicate-orders", "retry-load", "single-probe"} {
		assert.Regexp(t, `(?m)^.*(held.*`+property+`|`+property+`.*held)`, out)
	}
	assert.FileExists(t, filepath.Join(dir, "flaky-orders.html"))
}

func TestInstalledFromGit(t *testing.T) {
	env, commit := fromGit(t)
	bin := t.TempDir()
	checkout.Run(t, bin, append(env, "GOBIN="+bin), "go", "install", module+"/cmd/retrysim@"+commit)
	requireMainJob(t, filepath.Join(bin, "retrysim"))
	assert.Contains(t, checkout.Run(t, bin, nil, "./retrysim", "version"), commit[:12])
}

func TestUnpackedFromAnArchive(t *testing.T) {
	dist := t.TempDir()
	here := runtime.GOOS + "/" + runtime.GOARCH
	checkout.Run(t, checkout.Root(t), []string{"PLATFORMS=" + here + " darwin/arm64 windows/amd64"}, "bash", ".ci/release", dist)
	assert.Contains(t, checkout.Run(t, dist, nil, "tar", "-tzf", "retrysim_windows_amd64.tar.gz"), "/retrysim.exe")
	assert.FileExists(t, filepath.Join(dist, "retrysim_darwin_arm64.tar.gz"))

	name := "retrysim_" + runtime.GOOS + "_" + runtime.GOARCH
	checkout.Run(t, dist, nil, "tar", "-xzf", name+".tar.gz")
	requireMainJob(t, filepath.Join(dist, name, "retrysim"))
}

func TestANewModuleRunsTheReadmeTest(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(checkout.Root(t), "README.md"))
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(readme), "```go\n")
	require.True(t, found)
	source, _, _ := strings.Cut(rest, "```")

	env, commit := fromGit(t)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "shop_test.go"), []byte(source), 0o644))
	checkout.Run(t, dir, env, "go", "mod", "init", "example.com/shop")
	checkout.Run(t, dir, env, "go", "get", module+"@"+commit)
	checkout.Run(t, dir, env, "go", "mod", "tidy")
	assert.Contains(t, checkout.Run(t, dir, env, "go", "test", "-v"), "--- PASS")
}

func TestImportsStayLight(t *testing.T) {
	root := checkout.Root(t)
	assert.NotContains(t, checkout.Run(t, root, nil, "go", "list", "-deps", "./properties/simtest"), "sqlite")
	for pkg := range strings.FieldsSeq(checkout.Run(t, root, nil, "go", "list", "-deps", "./policies/...")) {
		if strings.HasPrefix(pkg, module) {
			assert.Contains(t, pkg, module+"/policies")
		}
	}
}
