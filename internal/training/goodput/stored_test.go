package goodput

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// storedFields lists the fields that gob writes, which are the exported ones.
func storedFields(path string, t reflect.Type) []string {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return storedFields(path, t.Elem())
	case reflect.Map:
		return append(storedFields(path+"(key)", t.Key()), storedFields(path, t.Elem())...)
	case reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			if field.IsExported() {
				fields = append(fields, storedFields(path+"."+field.Name, field.Type)...)
			}
		}
		return fields
	default:
		return []string{path + " " + t.Kind().String()}
	}
}

// Gob leaves a renamed field at zero without an error, so nothing else would notice.
func TestASnapshotsFieldsChangeOnlyWithItsVersion(t *testing.T) {
	now := storedFields("state", reflect.TypeFor[state]())
	path := fmt.Sprintf("testdata/snapshot_v%d.txt", Version)
	listed, err := os.ReadFile(path)
	require.NoError(t, err, "a new Version needs this in %s:\n%s", path, strings.Join(now, "\n"))
	released := strings.Split(strings.TrimSpace(string(listed)), "\n")
	require.ElementsMatch(t, released, now, "raise Version, so that stored runs are counted again")
}
