package main

import (
	"cmp"
	"errors"
	"os"
	"strconv"
)

type probeCommand struct {
	jobFlags
	Steps  int    `default:"50" help:"How many steps to train."`
	Python string `default:"python3" placeholder:"PATH" help:"A Python that has PyTorch. The default is python3."`
}

func (c *probeCommand) Run(to streams) error {
	if c.Steps < 1 {
		return errors.New("--steps must be 1 or more")
	}
	command, err := commandAfterFlags([]string{"--", c.Python, "-m", "stallwatch.reference.probe", "--steps", strconv.Itoa(c.Steps)})
	if err != nil {
		return err
	}
	command.Env = os.Environ()
	command.Stdout = to.err // standard output is kept for the summary, which is the result
	c.RunName = cmp.Or(c.RunName, newRunName("probe"))
	return c.supervise(command, to.out, to.log)
}
