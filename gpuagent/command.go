package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"stallwatch/gpuagent/python"
)

// commandAfterFlags returns the command that follows the flags, on the agent's own streams.
func commandAfterFlags(words []string) (*exec.Cmd, error) {
	switch {
	case len(words) > 0 && words[0] == "--":
		words = words[1:]
	case len(words) > 0 && strings.HasPrefix(words[0], "-"):
		return nil, fmt.Errorf("unknown flag %s", words[0])
	}
	if len(words) == 0 {
		return nil, errors.New("give a command after --")
	}
	command := exec.Command(words[0], words[1:]...)
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	return command, nil
}

// addModuleToPath lets the command import stallwatch, from the cache or else from a temporary folder.
func addModuleToPath(command *exec.Cmd, log *log.Logger) (cleanUp func()) {
	cleanUp = func() {}
	path, err := python.Unpack(cacheFolder("python"))
	if err != nil {
		var folder string
		folder, err = os.MkdirTemp("", "gpuagent-")
		if err == nil {
			cleanUp = func() { os.RemoveAll(folder) }
			path, err = python.Unpack(folder)
		}
	}
	if err != nil {
		log.Printf("the stallwatch module cannot be unpacked, so only an installed one will work: %v", err)
		return cleanUp
	}
	if theirs := os.Getenv("PYTHONPATH"); theirs != "" {
		path += string(filepath.ListSeparator) + theirs
	}
	command.Env = append(command.Env, "PYTHONPATH="+path)
	return cleanUp
}
