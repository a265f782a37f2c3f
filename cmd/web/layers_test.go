package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// depguard sees only a package's own imports. This follows them all the way.
func TestLayersLinkOnlyWhatTheyMay(t *testing.T) {
	const readersAndStores = `internal/bundle/read|internal/bundle$|sqlite|parquet|stallwatch/db`
	for packages, forbidden := range map[string]string{
		"internal/facts/...":    readersAndStores + `|internal/report`,
		"internal/report/...":   readersAndStores + `|internal/present`,
		"internal/present/...":  readersAndStores,
		"internal/training/...": readersAndStores + `|internal/present`,
		"views/...":             readersAndStores,
		"gpuagent":              readersAndStores,
	} {
		linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "stallwatch/"+packages).Output()
		require.NoError(t, err)
		for name := range strings.FieldsSeq(string(linked)) {
			require.NotRegexp(t, forbidden, name, "%s links it", packages)
		}
	}
}
