package main

import (
	"os"
	"path/filepath"

	"stallwatch/gpuagent/child"
	"stallwatch/gpuagent/record"
	"stallwatch/gpuagent/sampler"
)

type watchCommand struct {
	Out         string `required:"" type:"path" placeholder:"FILE" help:"The file for the samples. Put it in the bundle, beside the results."`
	sampleFlags `embed:"" set:"every=1s"`
	Command     []string `arg:"" passthrough:"" help:"The command, after --."`
}

func (c *watchCommand) Run(to streams) error {
	command, err := commandAfterFlags(c.Command)
	if err != nil {
		return err
	}
	sampling, err := c.config()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.Out), 0o777); err != nil {
		return err
	}
	file, err := os.Create(c.Out)
	if err != nil {
		return err
	}
	var failure error
	sampling.Source = record.NewSource()
	sampling.Rank = func() int { return 0 }
	sampling.Log = to.log
	sampling.Emit = func(lines []byte) {
		if failure != nil {
			return
		}
		_, failure = file.Write(lines)
		if failure != nil {
			to.log.Printf("no more samples are written: %v", failure)
		}
	}
	samples := sampler.Start(sampling)
	ending, err := child.Run(command, func() {})
	if err != nil {
		to.log.Print(err)
	}
	samples.Stop()
	if err := file.Close(); err != nil {
		to.log.Printf("samples may be missing: %v", err)
	}
	return commandEnded(ending)
}
