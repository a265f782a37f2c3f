// Package pack turns what a user names into the one file that is uploaded.
// The same content always gives the same bytes, by which the server knows a repeat.
package pack

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"

	"stallwatch/internal/bundle/bulky"
	"stallwatch/internal/figure"
)

// Options say how to pack.
type Options struct {
	// All keeps media, weights and litter such as .git.
	All bool
	// Nsys is the program that converts .nsys-rep files, and Cache the folder for the results. Without Nsys they go as they are.
	Nsys, Cache string
	Log         *log.Logger
}

// Member is a file to upload, under a name in the bundle.
type Member struct {
	Name, Path string
	Size       int64
}

// List returns a folder's files in a fixed order, and logs what it leaves out. Like the analysis,
// it follows links to files, but not links to folders, which may loop.
func List(ctx context.Context, folder string, o Options) (members []Member, err error) {
	root, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return nil, err
	}
	var leftOut []string
	var leftOutSize int64
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		name, _ := filepath.Rel(root, path) // path is always under root
		name = filepath.ToSlash(name)
		isLitter := !o.All && bulky.IsLitter(name)
		if isLitter && entry.IsDir() {
			return fs.SkipDir
		}
		if isLitter || entry.IsDir() {
			return nil
		}
		info, statErr := os.Stat(path)
		superseded := supersededBy(path)
		switch {
		case statErr != nil:
			o.Log.Printf("left out %q: %v", name, errors.Unwrap(statErr))
		case info.IsDir():
			o.Log.Printf("left out %q, a link to a folder", name)
		case !info.Mode().IsRegular(): // a pipe, a socket or a device
		case !o.All && bulky.Is(name):
			leftOut = append(leftOut, name)
			leftOutSize += info.Size()
		case superseded != "":
			o.Log.Printf("left out %q: %s", name, superseded)
		default:
			members = append(members, o.Convert(ctx, Member{Name: name, Path: path, Size: info.Size()}))
		}
		return nil
	})
	if len(leftOut) > 0 {
		o.Log.Printf("left out %s of media or weights (%s), such as %q; --all keeps them",
			figure.Plural(len(leftOut), "file"), figure.Bytes(leftOutSize), leftOut[0])
	}
	return members, err
}

// Write packs files as tar.zst, with no times, owners or modes. Their content is copied to progress too.
func Write(ctx context.Context, to io.Writer, members []Member, progress io.Writer) error {
	packer, err := zstd.NewWriter(to, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(packer)
	for _, member := range members {
		if err := archive.WriteHeader(&tar.Header{Name: member.Name, Size: member.Size, Mode: 0o644, ModTime: time.Unix(0, 0)}); err != nil {
			return err
		}
		if err := copyFile(ctx, io.MultiWriter(archive, progress), member); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), packer.Close())
}

// copyFile copies as much as the file had when it was listed: a server may still be adding to its log.
func copyFile(ctx context.Context, to io.Writer, member Member) error {
	content, err := os.Open(member.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	stop := context.AfterFunc(ctx, func() { content.Close() }) // closing it ends the copy
	defer stop()
	_, err = io.CopyN(to, content, member.Size)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was being packed", member.Path)
	}
	return cmp.Or(ctx.Err(), err)
}
