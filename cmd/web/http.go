package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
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

// tlsFlags turn on HTTPS, for a server with no proxy before it.
type tlsFlags struct {
	TLSCert string `name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKey  string `name:"tls-key" placeholder:"FILE" help:"Its private key."`
}

// listen returns the listener and its URL.
func (f tlsFlags) listen(ctx context.Context, address string, idle time.Duration) (net.Listener, string, error) {
	var config *tls.Config
	if f != (tlsFlags{}) {
		pair, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	plain, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --addr", err)
	}
	listener := impatientListener{plain, idle}
	if config != nil {
		return tls.NewListener(listener, config), "https://" + plain.Addr().String(), nil
	}
	return listener, "http://" + plain.Addr().String(), nil
}

// impatientListener drops a client that stops reading, but not one that reads slowly.
type impatientListener struct {
	net.Listener
	idle time.Duration
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn, l.idle}, nil
}

type impatientConn struct {
	net.Conn
	idle time.Duration
}

func (c impatientConn) Write(p []byte) (written int, err error) {
	const piece = 64 << 10
	for written < len(p) && err == nil {
		var n int
		if err = c.SetWriteDeadline(time.Now().Add(c.idle)); err == nil {
			n, err = c.Conn.Write(p[written:min(len(p), written+piece)])
		}
		written += n
	}
	return written, err
}

// CloseWrite lets net/http get a refusal to a client that is still sending.
func (c impatientConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return errors.ErrUnsupported
}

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
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
