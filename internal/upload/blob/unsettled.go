package blob

import (
	"os"
	"path/filepath"
)

// MarkUnsettled is called before an archive's report is added to the database or removed from it. A kill between
// the two changes can leave an archive that no report has, and the mark says where to look for one.
// Only marked archives are ever cleared away, so restoring an older database deletes none.
func (s *Store) MarkUnsettled(hash string) error {
	return os.WriteFile(filepath.Join(s.unsettled, hash), nil, 0o600)
}

// MarkSettled removes the mark, once the store and the database agree.
func (s *Store) MarkSettled(hash string) error {
	return ignoreAbsence(os.Remove(filepath.Join(s.unsettled, hash)))
}

// Unsettled lists the marked archives.
func (s *Store) Unsettled() ([]string, error) { return hashesIn(s.unsettled) }
