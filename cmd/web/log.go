package main

import (
	"fmt"
	"io"
	"log/slog"
)

// logFlags shape the log, which goes to standard error.
type logFlags struct {
	LogFormat string     `enum:"text,json" default:"text" help:"One of text and json."`
	LogLevel  slog.Level `default:"info" placeholder:"LEVEL" help:"One of debug (which adds every request), info, warn and error."`
}

func (f logFlags) logger(to io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}

// greet says where the server is: in a sentence, unless a program reads the log.
func (f logFlags) greet(to io.Writer, url, data string) {
	if f.LogFormat == "json" {
		slog.New(slog.NewJSONHandler(to, nil)).Info("serving", "url", url, "data", data)
	} else {
		fmt.Fprintf(to, "Stallwatch is at %s, with its data in %s\n", url, data)
	}
}
