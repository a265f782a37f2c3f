package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"stallwatch/gpuagent/pack"
	"stallwatch/internal/bundle/nsysrep"
	"stallwatch/internal/figure"
)

// open returns the file to send, and the query that names it.
func (c *uploadCommand) open(ctx context.Context, to streams) (*os.File, url.Values, error) {
	path, err := filepath.Abs(c.Path)
	if err != nil {
		return nil, nil, err
	}
	info, err := os.Stat(c.Path)
	if err != nil {
		return nil, nil, err
	}
	options := pack.Options{All: c.All, Cache: cacheFolder("nsys"), Log: to.log}
	options.Nsys, err = nsysrep.Find(c.Nsys)
	if err != nil && c.Nsys != "" {
		return nil, nil, fmt.Errorf("--nsys: %w", err)
	}
	query := url.Values{"tag": c.Tag}
	if c.Name != "" {
		query.Set("name", c.Name)
	}
	switch {
	case info.IsDir():
		query.Set("filename", filepath.Base(path)+".tar.zst")
		packed, err := packFolder(ctx, c.Path, options, to)
		return packed, query, err
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is neither a file nor a folder, and could not be sent twice", c.Path)
	}
	file := options.Convert(ctx, pack.Member{Name: filepath.Base(path), Path: path, Size: info.Size()})
	query.Set("filename", file.Name)
	opened, err := os.Open(file.Path)
	return opened, query, err
}

func packFolder(ctx context.Context, folder string, options pack.Options, to streams) (*os.File, error) {
	files, err := pack.List(ctx, folder, options)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no file to upload", folder)
	}
	var size int64
	for _, file := range files {
		size += file.Size
	}
	packed, err := os.CreateTemp("", "gpuagent-*.tar.zst")
	if err != nil {
		return nil, err
	}
	os.Remove(packed.Name()) // it lasts while it is open, however the agent ends
	to.log.Printf("packing %s (%s)", figure.Plural(len(files), "file"), figure.Bytes(size))
	shown := to.progress("packing", size, true)
	defer shown.clear()
	if err := pack.Write(ctx, packed, files, shown); err != nil {
		packed.Close()
		return nil, err
	}
	return packed, nil
}
