package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

// objectStore is SeaweedFS on loopback, with the bucket "perf".
type objectStore struct {
	*process
	client   *minio.Client
	endpoint string
}

func newObjectStore(t *testing.T) *objectStore {
	const id, secret = "stallwatch", "a-secret-for-tests"
	t.Setenv("AWS_ACCESS_KEY_ID", id)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CA_BUNDLE", "") // Litestream 0.5.10 fails with one
	command := []string{
		testkit.Program(t, "weed"), "server", "-dir=" + t.TempDir(), "-ip=127.0.0.1", "-s3", "-s3.port.iceberg=0",
		"-master.peers=none", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0",
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		command = append(command, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	host := fmt.Sprint("127.0.0.1:", ports[0])
	client, err := minio.New(host, &minio.Options{Creds: credentials.NewStaticV4(id, secret, ""), Region: "us-east-1", MaxRetries: 1})
	require.NoError(t, err)
	store := &objectStore{start(t, command...), client, "http://" + host}
	soon(t, "SeaweedFS", func() bool { return client.MakeBucket(t.Context(), "perf", minio.MakeBucketOptions{}) == nil })
	return store
}

// freePorts stays below the range that the kernel hands out, where another test could take a port before it is used.
func freePorts(t *testing.T, count int) (ports []int) {
	for port := 20000 + rand.IntN(10000); len(ports) < count; port++ {
		require.Less(t, port, 32768, "no free ports")
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			require.NoError(t, listener.Close())
			ports = append(ports, port)
		}
	}
	return ports
}

func (o *objectStore) flag(bucket string) string {
	return "--archives=s3://" + bucket + "/archives?region=us-east-1&endpoint=" + o.endpoint
}

// holds waits until so many archives are in the bucket, and none in the data folder.
func (o *objectStore) holds(t *testing.T, data string, want int) {
	t.Helper()
	soon(t, fmt.Sprint(want, " archives in the bucket"), func() bool {
		count := 0
		for object := range o.client.ListObjectsIter(t.Context(), "perf", minio.ListObjectsOptions{Prefix: "archives/"}) {
			require.NoError(t, object.Err)
			if object.Key != "archives/owner" {
				count++
			}
		}
		return count == want && len(localArchives(t, data)) == 0
	})
}

func TestArchivesLiveInABucket(t *testing.T) {
	store, data := newObjectStore(t), t.TempDir()
	s := serve(t, data)
	early := s.upload(traced(t, 2))
	trace := s.page(perfettoOf(early))
	s.stop()

	refuse(t, "bucket absent", "--addr=127.0.0.1:0", "--data", data, store.flag("absent"))
	s = serve(t, data, store.flag("perf"))
	video := make([]byte, 20<<20) // enough to be sent in parts
	_, _ = rand.NewChaCha8([32]byte{}).Read(video)
	large := s.upload(testkit.Files{"results.jsonl": oneRow, "a.mp4": string(video)}.Tar(t))
	deleted := s.upload(traced(t, 4))
	store.holds(t, data, 3)
	require.Equal(t, trace, s.page(perfettoOf(early)))
	succeed(t, "rebuild", large, "--data", data, store.flag("perf"))
	s.text(http.StatusNoContent, http.MethodDelete, reports+"/"+deleted, nil)
	store.holds(t, data, 2)

	refuse(t, "name that with --archives", "backup", t.TempDir(), "--data", data)
	backup := t.TempDir()
	succeed(t, "backup", backup, "--data", data, store.flag("perf"))

	// A restored copy on the live prefix removes nothing from it.
	restored := t.TempDir()
	succeed(t, "backup", restored, "--data", data, store.flag("perf"))
	copied := serve(t, restored, store.flag("perf"))
	copied.text(http.StatusNoContent, http.MethodDelete, reports+"/"+early, nil)
	copied.await("belongs to another data folder")
	copied.stop()
	store.holds(t, data, 2)

	// What is deleted without the flag leaves the bucket later.
	s.stop()
	s = serve(t, data)
	s.text(http.StatusNoContent, http.MethodDelete, reports+"/"+large, nil)
	s.stop()
	s = serve(t, data, store.flag("perf"))
	store.holds(t, data, 1)

	store.kill()
	require.Equal(t, trace, serve(t, backup).page(perfettoOf(early)))
	late := s.upload(traced(t, 6))
	s.await("the bucket cannot be reached")
	s.page(perfettoOf(late))
	s.page("/r/" + early)
	status, reply, err := s.try(t.Context(), http.MethodGet, perfettoOf(early), nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusServiceUnavailable, status, "%s", reply)
	s.stop()
	serve(t, data, store.flag("perf")).page(perfettoOf(late))
}

func TestALostDiskIsRestoredFromLitestreamAndTheBucket(t *testing.T) {
	litestream, store, data := testkit.Program(t, "litestream"), newObjectStore(t), t.TempDir()
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(manual(t)[filepath.Join(checkout, "docs", "operating.md")])[1]
	config := testkit.Save(t, "litestream.yml", []byte(strings.NewReplacer("/var/lib/stallwatch", data, "https://s3.example.com", store.endpoint).Replace(example)))

	s := serve(t, data, store.flag("perf"))
	replicate := start(t, litestream, "replicate", "-config", config)
	id := s.upload(traced(t, 4))
	s.json(http.StatusOK, http.MethodPost, spansOf("r"), restartedRun())
	trace, run := s.page(perfettoOf(id)), s.get("/api/v1/runs/r")
	store.holds(t, data, 1)

	restore := func(to string) bool {
		restoring := start(t, litestream, "restore", "-config", config, "-o", dataFlags{to}.databasePath(), dataFlags{data}.databasePath())
		<-restoring.ended
		return restoring.ProcessState.Success()
	}
	soon(t, "the replica to catch up", func() bool {
		trial := t.TempDir()
		if !restore(trial) {
			return false
		}
		status, _, _ := serve(t, trial).try(t.Context(), http.MethodGet, "/api/v1/runs/r", nil)
		return status == http.StatusOK
	})
	s.kill()
	replicate.kill()
	require.NoError(t, os.RemoveAll(data))

	fresh := filepath.Join(t.TempDir(), "data")
	require.True(t, restore(fresh))
	s = serve(t, fresh, store.flag("perf"), "--take-over-archives")
	require.Equal(t, trace, s.page(perfettoOf(id)))
	require.Equal(t, run["breakdown"], s.get("/api/v1/runs/r")["breakdown"])
	s.text(http.StatusNoContent, http.MethodDelete, reports+"/"+id, nil)
	store.holds(t, fresh, 0)
}

func TestTheFirstCheckSuitsAScopedPolicyAndOutlastsARateLimit(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "a")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "b")
	limited := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("prefix") == "archives" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer limited.Close()
	s := serve(t, t.TempDir(), "--archives=s3://perf/archives?region=us-east-1&endpoint="+limited.URL)
	s.await("archives wait in the data folder")
	s.stop()
}
