package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"stallwatch/db"
	"stallwatch/handlers"
	"stallwatch/internal/blob"
	"stallwatch/internal/ingest"
	"stallwatch/internal/runs"
)

// shutdownGrace is how long requests in progress get after a signal.
const shutdownGrace = 5 * time.Second

type serveCommand struct {
	Addr      string   `default:"127.0.0.1:8080" help:"The loopback address to listen on."`
	Data      string   `default:"stallwatch-data" placeholder:"DIR" help:"The folder for the database and the uploads (./stallwatch-data)."`
	BaseURL   string   `placeholder:"URL" help:"The address in copied links, if it is not the one in the browser."`
	Workers   int      `default:"2" help:"How many bundles are analysed at once."`
	MaxUpload byteSize `default:"100GB" help:"The largest upload."`
}

// byteSize is a flag such as 20GB or 512MiB.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || int64(size) <= 0 {
		return fmt.Errorf("%q is not a size such as 20GB", text)
	}
	*b = byteSize(size)
	return nil
}

// check refuses what would let others in: the server asks no one to sign in.
func (c *serveCommand) check() (base *url.URL, err error) {
	if c.Workers < 1 {
		return nil, errors.New("--workers must be 1 or more")
	}
	if !handlers.IsLoopback(c.Addr) {
		return nil, fmt.Errorf("--addr %s is not a loopback address, and the server has no sign-in; reach it through an SSH tunnel", c.Addr)
	}
	if c.BaseURL == "" {
		return nil, nil
	}
	base, err = url.Parse(strings.TrimSuffix(c.BaseURL, "/"))
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || *base != (url.URL{Scheme: base.Scheme, Host: base.Host}) {
		return nil, fmt.Errorf("--base-url %s is not of the form http://host:port", c.BaseURL)
	}
	if !handlers.IsLoopback(base.Host) {
		return nil, fmt.Errorf("--base-url %s is not a loopback address, and the server has no sign-in", c.BaseURL)
	}
	return base, nil
}

func (c *serveCommand) Run(ctx context.Context, to streams) (err error) {
	base, err := c.check()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --addr", err)
	}
	defer listener.Close()
	lock, err := lockFolder(c.Data)
	if err != nil {
		return err
	}
	defer lock.Close()
	blobs, err := blob.Open(filepath.Join(c.Data, "archives"))
	if err != nil {
		return err
	}
	store, err := db.Open(ctx, filepath.Join(c.Data, "stallwatch.db"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	log := slog.New(slog.NewTextHandler(to.err, nil))
	queue, keeper := ingest.New(store, blobs, log), runs.New(store, log)
	app := handlers.Server{DB: store, Queue: queue, Runs: keeper, Log: log, BaseURL: base, MaxUpload: int64(c.MaxUpload)}
	fmt.Fprintf(to.err, "Stallwatch is at http://%s, with its data in %s\n", listener.Addr(), c.Data)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return queue.Run(ctx, c.Workers) })
	group.Go(func() error { keeper.Run(ctx); return nil })
	group.Go(func() error { return serveHTTP(ctx, listener, app.Routes()) })
	return group.Wait()
}

// lockFolder keeps a second server from taking over the first one's queue and half-written uploads.
func lockFolder(folder string) (*flock.Flock, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another server is using %s", folder)
	}
	return lock, err
}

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
