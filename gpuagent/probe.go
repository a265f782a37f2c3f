package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strconv"

	"stallwatch/gpuagent/child"
	"stallwatch/internal/present/rundoc"
)

type probeCommand struct {
	jobFlags
	Steps  int    `default:"50" help:"How many steps to train."`
	Verify bool   `help:"Hold the timing against the PyTorch profiler's, in both modes, and exit with 1 on a miss. It sends nothing."`
	Python string `default:"python3" placeholder:"PATH" help:"A Python that has PyTorch. The default is python3."`
}

func (c *probeCommand) Run(to streams) error {
	if c.Steps < 1 {
		return errors.New("--steps must be 1 or more")
	}
	module := "stallwatch.reference.probe"
	if c.Verify {
		module = "stallwatch.reference.verify"
	}
	command, err := commandAfterFlags([]string{"--", c.Python, "-m", module, "--steps", strconv.Itoa(c.Steps)})
	if err != nil {
		return err
	}
	command.Env = os.Environ()
	if c.Verify {
		return verify(command, to)
	}
	command.Stdout = to.err // standard output is kept for the summary, which is the result
	c.RunName = cmp.Or(c.RunName, newRunName("probe"))
	c.describe = rundoc.Probe
	return c.supervise(command, to.out, to.log)
}

// verify runs the checks, which start their own trainers and listen to them.
func verify(command *exec.Cmd, to streams) error {
	command.Stdout = to.out
	command.Env = append(command.Env, "STALLWATCH_SOCKET=") // an agent around this one must not time the checks themselves
	cleanUp := addModuleToPath(command, to.log)
	defer cleanUp()
	ending, err := child.Run(command, func() {})
	if err != nil {
		return err
	}
	return commandEnded(ending)
}
