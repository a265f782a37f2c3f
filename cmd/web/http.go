package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// shutdownGrace is how long requests in progress get after a signal.
	shutdownGrace = 5 * time.Second
	headerTimeout = 20 * time.Second
)

// serveHTTP sets no timeout on a whole request, since an upload may take hours.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, idle time.Duration, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: min(headerTimeout, idle), IdleTimeout: idle, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		return server.Close()
	}
	return nil
}
