package store_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies/idempotency"
)

// The test binary is also the server.
func TestMain(m *testing.M) {
	if driver := os.Getenv("ORDERS_DRIVER"); driver != "" {
		if err := serve(database{driver, os.Getenv("ORDERS_SOURCE")}); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

// serve takes orders until its standard input closes. The Pause header keeps the
// transaction open for a while, and Hang stops a request for good at a named point.
func serve(d database) error {
	db, err := sql.Open(d.driver, d.source)
	if err != nil {
		return err
	}
	store, err := idempotency.Open(context.Background(), db, d.dialect(), idempotency.Options{})
	if err != nil {
		return err
	}
	reach := func(r *http.Request, point string) {
		if r.Header.Get("Hang") == point {
			fmt.Println(point)
			select {}
		}
	}
	guarded := store.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		item, _ := io.ReadAll(r.Body)
		id, err := placeOrder(string(item))(r.Context(), idempotency.Tx(r))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		pause, _ := time.ParseDuration(r.Header.Get("Pause"))
		time.Sleep(pause)
		reach(r, "before commit")
		w.WriteHeader(http.StatusCreated)
		_, _ = w.Write(id)
	}), idempotency.HandlerOptions{Caller: func(*http.Request) string { return "team-a" }})

	fmt.Println(httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		guarded.ServeHTTP(w, r)
		reach(r, "after commit") // the short answer is still in net/http's buffer
	})).URL)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

type server struct {
	cmd    *exec.Cmd
	output *bufio.Scanner
	url    string
}

// startServers starts them all before it waits for any, so that they race to create the table.
func startServers(t *testing.T, d database, n int) []*server {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	servers := make([]*server, n)
	for i := range servers {
		cmd := exec.Command(self)
		cmd.Env = append(os.Environ(), "ORDERS_DRIVER="+d.driver, "ORDERS_SOURCE="+d.source)
		cmd.Stderr = os.Stderr
		_, err := cmd.StdinPipe()
		require.NoError(t, err)
		output, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		servers[i] = &server{cmd: cmd, output: bufio.NewScanner(output)}
		t.Cleanup(servers[i].kill)
	}
	for _, s := range servers {
		s.url = s.line(t)
	}
	return servers
}

func (s *server) line(t *testing.T) string {
	t.Helper()
	require.True(t, s.output.Scan(), "the server exited")
	return s.output.Text()
}

// kill sends SIGKILL.
func (s *server) kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

type reply struct {
	id       string
	replayed bool
}

// order uses the item as its key too. A new connection each time rules out net/http's own resends.
func (s *server) order(item string, header http.Header) (reply, error) {
	r, err := http.NewRequest(http.MethodPost, s.url+"/orders", strings.NewReader(item))
	if err != nil {
		return reply{}, err
	}
	r.Header, r.Close = header, true
	r.Header.Set("Idempotency-Key", item)
	response, err := (&http.Client{Timeout: time.Minute}).Do(r)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusCreated {
		return reply{}, fmt.Errorf("%w: %s: %s", errRefused, response.Status, body)
	}
	return reply{string(body), response.Header.Get("Idempotent-Replayed") == "true"}, err
}
