package main

import (
	"context"
	"net"
	"net/http"
	"time"
)

// shutdownGrace is how long requests in progress get after a signal.
const shutdownGrace = 5 * time.Second

func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	// No read or write timeout: an upload may take hours.
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 20 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
