package archive_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func padded(tar []byte, record int) []byte {
	return slices.Concat(tar, make([]byte, (record-len(tar)%record)%record))
}

func TestZerosWhereMoreShouldFollowAreDamage(t *testing.T) {
	files := testkit.Files{"a.jsonl": strings.Repeat("x", 1024), "b.jsonl": strings.Repeat("y", 30_000)}
	plain := files.Tar(t, "a.jsonl", "b.jsonl")
	for _, whole := range [][]byte{plain, padded(plain, 10240)} {
		// In the first file, between the two, and near the end of the last.
		for _, from := range []int{700, 1536, 32_000} {
			broken := slices.Clone(whole)
			clear(broken[from:])
			_, warnings, err := walk(t, testkit.Save(t, "b.tar", broken))
			require.NoError(t, err)
			require.Len(t, warnings, 1, "from %d of %d", from, len(whole))
			require.Contains(t, warnings[0].Message, "broken download")
		}
	}
}

func TestPaddingIsNoDamage(t *testing.T) {
	for size := 0; size < 22_000; size += 512 {
		plain := testkit.Files{"a.txt": strings.Repeat("x", size), "z.mp4": string(make([]byte, 600))}.Tar(t, "a.txt", "z.mp4")
		for _, record := range []int{512, 10240, 1 << 16} {
			tar := padded(plain, record)
			for _, content := range [][]byte{tar, testkit.Gzip(t, tar), slices.Concat(tar, tar)} {
				_, warnings, err := walk(t, testkit.Save(t, "b", content))
				require.NoError(t, err)
				require.Empty(t, warnings, "%d bytes in records of %d", size, record)
			}
		}
	}
}
