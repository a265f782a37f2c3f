package inbox

import (
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listen(t *testing.T) (*Inbox, map[string]int) {
	var mu sync.Mutex
	counts := map[string]int{}
	in, err := Listen(func(lines []byte) {
		mu.Lock()
		defer mu.Unlock()
		for line := range strings.Lines(string(lines)) {
			counts[line]++
		}
	})
	require.NoError(t, err)
	return in, counts
}

func send(t *testing.T, in *Inbox, parts ...string) net.Conn {
	conn, err := net.Dial("unix", in.Path())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	for _, part := range parts {
		_, err := conn.Write([]byte(part))
		require.NoError(t, err)
	}
	return conn
}

func TestOnlyWholeLinesAreTaken(t *testing.T) {
	in, counts := listen(t)
	send(t, in, "o", "ne\ntw", "o\n", strings.Repeat("x", 3*bufferSize), "\nthree\n", strings.Repeat("many\n", 500_000), "ha").Close()
	assert.Equal(t, 2, in.Close(time.Minute))
	assert.Equal(t, map[string]int{"one\n": 1, "two\n": 1, "three\n": 1, "many\n": 500_000}, counts)
}

func TestCloseTakesWhatIsWaitingAndOutwaitsNoOne(t *testing.T) {
	in, counts := listen(t)
	for range 100 {
		send(t, in, "last words\n")
	}
	assert.Zero(t, in.Close(0))
	assert.Equal(t, map[string]int{"last words\n": 100}, counts)
	assert.NoDirExists(t, filepath.Dir(in.Path()))
}
