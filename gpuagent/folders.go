package main

import (
	"os"
	"path/filepath"
)

func defaultSpools() string { return userFolder("XDG_STATE_HOME", ".local/state", "spool") }

func cacheFolder(name string) string { return userFolder("XDG_CACHE_HOME", ".cache", name) }

// userFolder follows the XDG convention. For a user with no home it gives one in the working folder.
func userFolder(variable, inHome, name string) string {
	base := os.Getenv(variable)
	if !filepath.IsAbs(base) {
		base = filepath.Join(os.Getenv("HOME"), inHome)
	}
	return filepath.Join(base, "stallwatch", name)
}
