package archive

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// folder follows links to files, as any script over the folder would, but not
// links to folders, which may loop.
func (w *walker) folder() error {
	root, err := filepath.EvalSymlinks(w.Path)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if w.ctx.Err() != nil {
			return w.ctx.Err()
		}
		if err := w.budget.admit(0); err != nil {
			return err
		}
		relative, _ := filepath.Rel(root, path) // path is always under root
		name := cleanName(filepath.ToSlash(relative))
		if isMacLitter(name) || (err == nil && entry.IsDir()) {
			return nil
		}
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(path)
		}
		switch {
		case err != nil:
			w.warn(name, "%s", Explain(err))
		case info.IsDir():
			w.warn(name, "is a link to a folder, and was not followed")
		case info.Mode().IsRegular():
			w.Progress.total.Add(info.Size())
			w.budget.packed.Add(info.Size())
			w.spawn(Entry{Path: name, Size: info.Size(), Modified: info.ModTime(), Local: path}, "", func() (io.ReadCloser, error) { return os.Open(path) })
		}
		return nil
	})
}
