package main

import (
	"fmt"

	"stallwatch/internal/nsys"
)

// readingFlags are those that the server and analyze share.
type readingFlags struct {
	Nsys string `placeholder:"PATH" help:"The nsys program that converts .nsys-rep files. The default is the one on the PATH."`
}

// Validate is called by kong.
func (f readingFlags) Validate() error {
	if _, err := nsys.Find(f.Nsys); f.Nsys != "" && err != nil {
		return fmt.Errorf("--nsys: %w", err)
	}
	return nil
}
