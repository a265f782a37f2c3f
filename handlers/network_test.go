package handlers_test

import (
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// network is a slow proxy in front of a site. It can answer 502, or stop listening.
type network struct {
	t            testing.TB
	address      string
	proxy        http.Handler
	server       *http.Server
	isBadGateway atomic.Bool
}

const latency = 300 * time.Millisecond

func newNetwork(s *site) *network {
	backend, err := url.Parse(s.URL)
	require.NoError(s.t, err)
	n := &network{t: s.t, address: "127.0.0.1:0", proxy: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(backend)
			r.Out.Host = r.In.Host
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {}, // the browser went to another page
	}}
	n.listen()
	s.t.Cleanup(n.stop)
	return n
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	time.Sleep(latency)
	if n.isBadGateway.Load() {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusBadGateway)
		_, _ = w.Write([]byte("<html><body><main><h1>502 Bad Gateway</h1></main></body></html>"))
		return
	}
	n.proxy.ServeHTTP(w, r)
}

func (n *network) listen() {
	listener, err := new(net.ListenConfig).Listen(n.t.Context(), "tcp", n.address)
	require.NoError(n.t, err)
	server := &http.Server{Handler: n, ReadHeaderTimeout: time.Minute}
	n.address = listener.Addr().String()
	n.server = server
	go func() { _ = server.Serve(listener) }()
}

func (n *network) stop() { _ = n.server.Close() }

// open is a tab whose requests go through the network.
func (n *network) open(t *testing.T, path string) *tab {
	b := newTab(t, "http://"+n.address+path)
	b.run("window.samePage = true")
	return b
}

// outages calls check for each way of failing. It calls restore to end the outage.
func (n *network) outages(b *tab, check func(restore func())) {
	b.mayFail.Store(true)
	n.stop()
	check(n.listen)
	n.isBadGateway.Store(true)
	check(func() { n.isBadGateway.Store(false) })
}
