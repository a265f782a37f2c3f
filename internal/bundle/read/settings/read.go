// Package settings reads a bundle's stallwatch.json: what its sender says about it.
package settings

import (
	"context"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

// Read is the input.Reader of stallwatch.json, which is known by its name alone.
func Read(_ context.Context, file *input.File, into *parsed.Part) error {
	if file.Name() != "stallwatch.json" {
		return input.ErrNotMine
	}
	file.BlankComments()
	settings, problems, err := Parse(file)
	into.Kind = facts.KindSettings
	into.Settings = &settings
	into.Records = 1
	for _, problem := range problems {
		into.Warn("%s", problem)
	}
	return err
}
