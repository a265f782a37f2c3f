package main

import (
	"fmt"

	"stallwatch/internal/facts"
	"stallwatch/internal/nsys"
)

// readingFlags are those that the server and analyze share.
type readingFlags struct {
	Nsys           string `placeholder:"PATH" help:"The nsys program that converts .nsys-rep files. The default is the one on the PATH."`
	DurationColumn string `placeholder:"NAME" help:"The column of a manifest's durations, if it is not duration_s, duration or length."`
}

func (f readingFlags) apply(to *facts.Options) { to.Nsys, to.DurationColumn = f.Nsys, f.DurationColumn }

// Validate is called by kong.
func (f readingFlags) Validate() error {
	if _, err := nsys.Find(f.Nsys); f.Nsys != "" && err != nil {
		return fmt.Errorf("--nsys: %w", err)
	}
	return nil
}
