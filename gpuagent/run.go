package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"stallwatch/gpuagent/child"
	"stallwatch/gpuagent/inbox"
	"stallwatch/gpuagent/outbox"
	"stallwatch/gpuagent/sampler"
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/present/rundoc"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/span"
)

// When the command has ended, its remaining processes have this long to finish writing, and the server this long to take the rest.
const (
	linger          = time.Second
	deliveryTimeout = 5 * time.Second
)

const autoOff = "STALLWATCH_AUTO=0"

// jobFlags are those that run and probe share.
type jobFlags struct {
	serverFlags
	RunName string `name:"run" placeholder:"NAME" help:"The run to add to. Give every host and every restart of a job the same name. The default is a new run."`
	spoolFlags
	SpoolSize        byteSize      `default:"1GB" help:"The most that the spool's folder may hold."`
	Timing           string        `enum:",sync,events" default:"" placeholder:"MODE" help:"How CUDA work is timed: sync or events. The default is sync for explicit calls, and events for automatic timing."`
	KillStalledAfter time.Duration `placeholder:"DURATION" help:"End the job once it has been stalled for this long, so that its scheduler can restart it. By default a stall is only reported."`
	Tags             []string      `name:"tag" placeholder:"TAG" help:"A word or key:value by which to find the run and add up its GPU hours. It may be repeated."`
	NoProfiles       bool          `help:"Refuse the server's requests for a profile."`
	sampleFlags      `embed:"" set:"every=5s"`

	// describe makes the summary that is printed at the end.
	describe func(*goodput.Summary) *present.Document
}

type runCommand struct {
	jobFlags
	NoAuto  bool     `help:"Do not time a PyTorch script that makes no calls of its own."`
	Command []string `arg:"" passthrough:"" help:"The command, after --."`
}

func (c *runCommand) Run(to streams) error {
	command, err := commandAfterFlags(c.Command)
	if err != nil {
		return err
	}
	command.Env = os.Environ()
	if c.NoAuto {
		command.Env = append(command.Env, autoOff)
	}
	c.RunName = cmp.Or(c.RunName, newRunName(scriptOf(command.Args)))
	c.describe = func(s *goodput.Summary) *present.Document { return rundoc.Document(s, nil) }
	return c.supervise(command, to.err, to.log)
}

// supervise runs a command as a job. Only a wrong flag keeps it from starting, and no other trouble changes its exit status.
func (f *jobFlags) supervise(command *exec.Cmd, summary io.Writer, log *log.Logger) error {
	sampling, err := f.config()
	if err != nil {
		return err
	}
	if f.KillStalledAfter < 0 {
		return errors.New("--kill-stalled-after must not be negative")
	}
	j := newJob(ownRank(), log)
	j.autoIsOff = slices.Contains(command.Env, autoOff)
	if f.Server != "" || f.Spool != "" {
		j.about, err = describe(command.Args, f.Tags, f.Token)
		if err != nil {
			return err
		}
	}
	if err := f.openOutbox(j); err != nil {
		return err
	}
	if f.Timing != "" {
		command.Env = append(command.Env, "STALLWATCH_TIMING="+f.Timing)
	}
	cleanUp := addModuleToPath(command, log)
	defer cleanUp()
	socket, err := inbox.Listen(j.take)
	if err != nil {
		log.Printf("the command will not be timed: %v", err)
	} else {
		command.Env = append(command.Env, "STALLWATCH_SOCKET="+socket.Path())
		if j.profiles != nil {
			j.profiles.Open(socket.Path())
		}
		j.startVigil(command, socket, f.KillStalledAfter)
	}
	var samples *sampler.Sampler
	if j.outbox != nil {
		sampling.Source = j.source
		sampling.Rank = j.lowestRank
		sampling.Emit = j.takeSamples
		sampling.Log = log
		samples = sampler.Start(sampling)
	}

	j.begin()
	ending, startErr := child.Run(command, j.hurry)
	ended := j.settle(&ending.Status)
	if startErr != nil {
		log.Print(startErr)
	}
	if samples != nil {
		samples.Stop()
	}
	var broken int
	if socket != nil {
		j.hooked = socket.Hooked()
		broken = socket.Close(linger)
	}
	j.end(ended, broken)
	// The summary is printed while the last records are on their way.
	delivered := make(chan outbox.Outcome, 1)
	if j.outbox != nil {
		go func() { delivered <- j.outbox.Close(deliveryTimeout) }()
	}
	if startErr == nil {
		j.summarise(summary, f.describe)
	}
	if j.profiles != nil {
		j.profiles.Close(deliveryTimeout)
	}
	if j.outbox != nil {
		logOutcome(j.outbox, <-delivered, log)
	}
	return commandEnded(ending)
}

func (f *jobFlags) openOutbox(j *job) (err error) {
	if err := span.CheckRunName(f.RunName); err != nil {
		return err
	}
	if f.Server == "" && f.Spool == "" {
		return nil
	}
	config := outbox.Config{Run: f.RunName, Limit: int64(f.SpoolSize), Log: j.log}
	if f.Server != "" {
		config.Server, err = f.client()
		if err != nil {
			return err
		}
		j.log.Print(config.Server.RunURL(f.RunName))
		config.OnReceipt = f.relayProfiles(j, config.Server)
	}
	config.Spool = f.folder(config.Server)
	config.DropRecord = func(dropped int) []byte { return j.source.Dropped(j.lowestRank(), dropped, "spool") }
	j.outbox = outbox.Start(config)
	return nil
}

// logOutcome says where the run's records are, and how to deliver those that are not on the server.
func logOutcome(o *outbox.Outbox, outcome outbox.Outcome, log *log.Logger) {
	server := "URL"
	if o.Server != nil {
		server = shellWord(o.Server.String())
	}
	flush := fmt.Sprintf("gpuagent flush --server %s --spool %s", server, shellWord(string(o.Spool)))
	if outcome.Dropped > 0 {
		log.Printf("%s had no room in the spool", figure.Plural(outcome.Dropped, "record"))
	}
	if outcome.Unwritten > 0 {
		log.Printf("%s lost: the spool could not be written, and no server took them. The run's page lacks them", figure.Plural(outcome.Unwritten, "record"))
	}
	switch {
	case outcome.Stuck:
		log.Printf("the spool's disk does not answer; deliver what reached it with: %s", flush)
	case outcome.Spooled > 0:
		log.Printf("the spool holds %s; deliver them with: %s", figure.Plural(outcome.Spooled, "record"), flush)
	case o.Server != nil && outcome.Dropped+outcome.Unwritten == 0:
		log.Print(o.Server.RunURL(o.Run))
	}
}

func ownRank() int {
	for _, variable := range []string{"RANK", "SLURM_PROCID"} {
		rank, err := strconv.Atoi(strings.TrimSpace(os.Getenv(variable)))
		if err == nil && rank >= 0 && rank <= span.MaxRank {
			return rank
		}
	}
	return 0
}
