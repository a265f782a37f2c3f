// Package version names the release that a binary belongs to.
package version

import (
	"fmt"
	"runtime/debug"
)

// Number is the release. gpuagent/python/pyproject.toml has the same.
const Number = "0.2.0"

// String is the release, with its commit where the build recorded one.
func String() string {
	settings := map[string]string{}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			settings[setting.Key] = setting.Value
		}
	}
	switch commit := settings["vcs.revision"]; {
	case commit == "":
		return Number
	case settings["vcs.modified"] == "true":
		return fmt.Sprintf("%s (%.12s, modified)", Number, commit)
	default:
		return fmt.Sprintf("%s (%.12s)", Number, commit)
	}
}
