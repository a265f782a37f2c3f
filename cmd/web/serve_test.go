package main

import (
	"crypto/x509"
	"database/sql"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func TestServeRefusesBadSettings(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	for setting, want := range map[string]string{
		"--user-header=X-User": "needs --trusted-proxies", "--trusted-proxies=proxy": "not an address",
		"--base-url=localhost": "not of the form", "--workers=0": "1 or more", "--max-upload=lots": "not a size",
		"--nsys=/no/such/nsys": "--nsys", "--keep-spans=0d": "not a period", "--keep-archives=90": "not a period",
		"--max-batch=1kB": "1MB or more", "--max-line=1kB": "1MB or more", "--tls-cert=/no/such.pem": "--tls-cert and --tls-key",
		"--archives=/mnt/archives":                           "must be of the form s3://",
		"--archives=s3://b?endpont=http://127.0.0.1:1":       `has "endpont"`,
		"--archives=s3://b?endpoint=127.0.0.1:1":             "the endpoint must be",
		"--archives=s3://bucket?endpoint=http://127.0.0.1:1": "AWS_ACCESS_KEY_ID",
	} {
		refuse(t, want, "serve", "--addr=127.0.0.1:0", "--data", t.TempDir(), setting)
	}
}

// alter changes a database behind the program's back.
func alter(t *testing.T, data, statement string) {
	store, err := sql.Open("sqlite3", dataFlags{data}.databasePath())
	require.NoError(t, err)
	defer store.Close()
	_, err = store.ExecContext(t.Context(), statement)
	require.NoError(t, err)
}

func TestAFolderTakesOneServerThatKnowsItsSchema(t *testing.T) {
	data := t.TempDir()
	first := serve(t, data)
	refuse(t, "another server is using", "--addr", "127.0.0.1:0", "--data", data)
	first.upload(traced(t, 2))
	first.stop()
	alter(t, data, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")
	refuse(t, "a newer Stallwatch wrote this database", "--addr", "127.0.0.1:0", "--data", data)
}

func TestAShutdownAnswersWhatIsInProgress(t *testing.T) {
	data, bundle := t.TempDir(), traced(t, 10)
	s := serve(t, data)
	body, feed := io.Pipe()
	answered := make(chan int)
	go func() {
		status, _, _ := s.try(t.Context(), http.MethodPost, reportsWaited, body)
		answered <- status
	}()
	_, _ = feed.Write(bundle[:len(bundle)-1])
	soon(t, "the upload to begin", func() bool { return len(leftovers(t, data)) > 0 })
	require.NoError(t, s.Process.Signal(syscall.SIGTERM))
	soon(t, "the listener to close", func() bool {
		_, _, err := s.try(t.Context(), http.MethodGet, "/healthz", nil)
		return err != nil
	})
	_, _ = feed.Write(bundle[len(bundle)-1:])
	require.NoError(t, feed.Close())
	require.Equal(t, http.StatusCreated, <-answered)
	<-s.ended
	require.Zero(t, s.ProcessState.ExitCode())
	require.Empty(t, leftovers(t, data))
}

func TestTheLogIsJSONAndHoldsNoSecret(t *testing.T) {
	data := t.TempDir()
	token := strings.TrimSpace(succeed(t, "token", "create", "ci", "--role=writer", "--data", data))
	s := serve(t, data, "--log-format=json", "--log-level=debug")
	s.token = token
	id := s.upload(traced(t, 2))
	share := s.json(http.StatusCreated, http.MethodPost, reports+"/"+id+"/shares", nil)["token"].(string)
	s.token = ""
	for _, path := range []string{"/s/" + share, "/s/" + share + ".md", "/s/" + share + "/nothing", "/signin?next=/s/" + share, "/api/v1/shares/" + share} {
		for _, method := range []string{http.MethodGet, http.MethodDelete} {
			_, _, err := s.try(t.Context(), method, path, nil)
			require.NoError(t, err)
		}
	}
	s.stop()
	require.NotContains(t, s.log(), token)
	require.NotContains(t, s.log(), share)
	var requests []string
	for line := range strings.Lines(s.log()) {
		var entry struct {
			Msg, Method, Path string
			Status            json.Number
		}
		require.NoError(t, json.Unmarshal([]byte(line), &entry), line)
		requests = append(requests, strings.Join([]string{entry.Msg, entry.Method, entry.Path, entry.Status.String()}, " "))
	}
	require.Subset(t, requests, []string{"request POST /api/v1/reports 201", "request GET /s/{token} 200", "request DELETE /api/v1/shares/{token} 401"})
}

func TestServingHTTPS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	s := serve(t, t.TempDir(),
		"--tls-cert", testkit.Save(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
		"--tls-key", testkit.Save(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.client = lender.Client()
	require.Regexp(t, `^https://127\.0\.0\.1:\d+/r/`, s.analysed(s.upload(traced(t, 2)))["url"])
}
