package main

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/db"
	"stallwatch/internal/auth"
)

func TestTokensTakeEffectOnARunningServer(t *testing.T) {
	data := t.TempDir()
	code, _, stderr := stallwatch(t, "token", "list", "--data", data)
	require.Equal(t, 2, code)
	require.Contains(t, stderr, "name the server's folder")

	server := serve(t, data).url
	status := func(token string) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server+"/api/v1/reports", nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	require.Equal(t, http.StatusOK, status(""))
	_, out, _ := stallwatch(t, "token", "create", "ci", "--role", "writer", "--data", data)
	require.Regexp(t, `^sw_\w{26}\n$`, out)
	token := strings.TrimSpace(out)
	require.Equal(t, []int{http.StatusUnauthorized, http.StatusOK}, []int{status(""), status(token)})

	_, out, _ = stallwatch(t, "token", "list", "--data", data)
	require.Regexp(t, `\nci +writer +[\d-]{10} +[\d-]{10}\n$`, out)
	files, _ := filepath.Glob(filepath.Join(data, "stallwatch.db*"))
	require.Len(t, files, 3)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NotContains(t, string(content), token[3:])
	}
	code, _, _ = stallwatch(t, "token", "revoke", "ci", "--data", data)
	require.Zero(t, code)
	require.Equal(t, http.StatusUnauthorized, status(token))
}

func TestOnlyLoopbackIsLocal(t *testing.T) {
	loopback := &net.TCPAddr{IP: net.IPv6loopback, Port: 80}
	require.True(t, isLocal(loopback, nil))
	require.True(t, isLocal(loopback, &url.URL{Host: "localhost:9000"}))
	require.False(t, isLocal(loopback, &url.URL{Host: "perf.example"}))
	require.False(t, isLocal(&net.TCPAddr{IP: net.IPv6unspecified, Port: 80}, nil))
}

func TestTheFirstAdminTokenIsPrintedOnce(t *testing.T) {
	store, err := db.Open(t.Context(), filepath.Join(t.TempDir(), "s.db"))
	require.NoError(t, err)
	defer store.Close()
	var first, second strings.Builder
	require.NoError(t, requireSignIn(t.Context(), auth.NewGate(store), &first))
	require.NoError(t, requireSignIn(t.Context(), auth.NewGate(store), &second))
	require.Empty(t, second.String())
	caller, err := auth.NewGate(store).ByToken(t.Context(), regexp.MustCompile(`sw_\w+`).FindString(first.String()))
	require.NoError(t, err)
	require.Equal(t, auth.Admin, caller.Role)
}
