package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

// tripwire stops a program at the first thing that it prints.
type tripwire func()

func (stop tripwire) Write(text []byte) (int, error) {
	stop()
	return len(text), nil
}

func TestAServerStoppedWhileItStartsEndsCleanly(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	for _, moment := range []string{"at once", "while the bucket is silent", "at its greeting"} {
		t.Run(moment, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			data := t.TempDir()
			args := []string{"--addr=127.0.0.1:0", "--base-url=http://perf.example", "--data", data}
			switch moment {
			case "at once":
				stop()
			case "while the bucket is silent":
				bucket := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					stop()
					<-r.Context().Done()
				}))
				defer bucket.Close()
				args = append(args, "--archives=s3://bucket?region=r&endpoint="+bucket.URL)
			}
			var log strings.Builder
			require.Zero(t, run(ctx, args, streams{io.Discard, io.MultiWriter(&log, tripwire(stop))}), log.String())
			require.NotRegexp(t, "WARN|ERROR", log.String())

			// The first admin token is shown only once, so one that was stored must have been shown.
			again := serve(t, data)
			again.text(http.StatusUnauthorized, http.MethodGet, reports, nil)
			again.token = regexp.MustCompile(`sw_\w+`).FindString(log.String())
			again.get(reports)
		})
	}
}

func TestAnInterruptedCommandSaysSo(t *testing.T) {
	data, bundle := t.TempDir(), traced(t, 2)
	s := serve(t, data)
	s.upload(bundle)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	for _, args := range [][]string{
		{"analyze", testkit.Save(t, "bundle.tar", bundle)},
		{"backup", filepath.Join(t.TempDir(), "copy"), "--data", data},
		{"rebuild", "--data", data},
	} {
		var log strings.Builder
		require.Equal(t, 2, run(ctx, args, streams{io.Discard, &log}), args)
		require.Regexp(t, `^stallwatch: (.*: )?interrupted\n$`, log.String(), args)
	}
}
