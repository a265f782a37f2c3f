package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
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
	listener := writeTimeoutListener{plain, idle}
	if config != nil {
		return tls.NewListener(listener, config), "https://" + plain.Addr().String(), nil
	}
	return listener, "http://" + plain.Addr().String(), nil
}

// writeTimeoutListener drops a client that stops reading, but not one that reads slowly.
type writeTimeoutListener struct {
	net.Listener
	idle time.Duration
}

func (l writeTimeoutListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return writeTimeoutConn{conn, l.idle}, nil
}

type writeTimeoutConn struct {
	net.Conn
	idle time.Duration
}

// Write sends in pieces, each with a deadline of its own.
func (c writeTimeoutConn) Write(p []byte) (written int, err error) {
	const piece = 64 << 10
	for written < len(p) {
		if err := c.SetWriteDeadline(time.Now().Add(c.idle)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(p[written:min(len(p), written+piece)])
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// CloseWrite lets net/http get a refusal to a client that is still sending.
func (c writeTimeoutConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return errors.ErrUnsupported
}
