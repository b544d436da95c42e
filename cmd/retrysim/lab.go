package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/retrysim/retrysim/cmd/retrysim/internal/lab"
)

type labCommand struct {
	Addr string `default:"127.0.0.1:7357" placeholder:"HOST:PORT" help:"The loopback address to serve on; port 0 picks a free one. The default is ${default}."`
	Dir  string `default:"retrysim-lab" placeholder:"DIR" help:"The folder that keeps the experiments. The default is ${default}."`
}

func (c *labCommand) Run(e *env) error {
	listener, err := lab.Listen(c.Addr)
	if err != nil {
		return fmt.Errorf("--addr: %w", err)
	}
	defer func() { _ = listener.Close() }()
	handler, err := lab.Open(e.ctx, c.Dir)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadTimeout: 30 * time.Second}
	defer context.AfterFunc(e.ctx, func() { _ = server.Close() })()

	fmt.Fprintf(e.stdout, "http://%s/\n", listener.Addr())
	fmt.Fprintf(e.stderr, "Open that address in a browser. Experiments are kept in %s. Ctrl-C stops the lab.\n", printable(c.Dir))
	if err = server.Serve(listener); errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, handler.Close()) // Close waits for a click that is being saved
}
