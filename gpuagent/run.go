package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"stallwatch/gpuagent/child"
	"stallwatch/gpuagent/inbox"
	"stallwatch/gpuagent/outbox"
	"stallwatch/gpuagent/python"
	"stallwatch/gpuagent/sampler"
	"stallwatch/internal/figure"
	"stallwatch/internal/training/span"
)

// When the command has ended, its remaining processes have this long to finish writing, and the server this long to take the rest.
const (
	linger            = time.Second
	deliveryAllowance = 5 * time.Second
)

// jobFlags are those that run and probe share.
type jobFlags struct {
	serverFlags
	RunName string `name:"run" placeholder:"NAME" help:"The run to add to. Give every host and every restart of a job the same name. The default is a new run."`
	spoolFlags
	SpoolSize   byteSize `default:"1GB" help:"The most that the spool's folder may hold."`
	Timing      string   `enum:",sync,events" default:"" placeholder:"MODE" help:"How CUDA work is timed: sync or events. The default is sync for explicit calls, and events for automatic timing."`
	sampleFlags `embed:"" set:"every=5s"`
}

type runCommand struct {
	jobFlags
	NoAuto  bool     `help:"Do not time a PyTorch script that makes no calls of its own."`
	Command []string `arg:"" passthrough:"" help:"The command, after --."`
}

func (c *runCommand) Run(to streams) error {
	command, err := wrapped(c.Command)
	if err != nil {
		return err
	}
	if command.Env = os.Environ(); c.NoAuto {
		command.Env = append(command.Env, "STALLWATCH_AUTO=0")
	}
	c.RunName = cmp.Or(c.RunName, newRunName(scriptOf(command.Args)))
	return c.supervise(command, to.err, to.log)
}

// supervise runs a command as a job. Only a faulty call keeps it from starting; nothing else changes its status.
func (f *jobFlags) supervise(command *exec.Cmd, summary io.Writer, log *log.Logger) error {
	sampling, err := f.config()
	if err != nil {
		return err
	}
	j := newJob(ownRank(), log)
	if err := f.openOutbox(j); err != nil {
		return err
	}
	if f.Timing != "" {
		command.Env = append(command.Env, "STALLWATCH_TIMING="+f.Timing)
	}
	defer offerModule(command, log)()
	socket, err := inbox.Listen(j.take)
	if err != nil {
		log.Printf("the command will not be timed: %v", err)
	} else {
		command.Env = append(command.Env, "STALLWATCH_SOCKET="+socket.Path())
	}
	var samples *sampler.Sampler
	if j.outbox != nil {
		sampling.Source, sampling.Rank, sampling.Emit, sampling.Log = j.source, j.lowestRank, j.takeSamples, log
		samples = sampler.Start(sampling)
	}

	ending, startErr := child.Run(command, j.hurry)
	ended := j.source.Now()
	if startErr != nil {
		log.Print(startErr)
	}
	if samples != nil {
		samples.Stop()
	}
	var broken int
	if socket != nil {
		broken = socket.Close(linger)
	}
	j.end(ended, ending.Status, broken)
	if j.outbox != nil {
		defer f.closeOutbox(j.outbox, log)()
	}
	if startErr == nil {
		j.summarise(summary)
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
		if config.Server, err = f.client(); err != nil {
			return err
		}
		j.log.Print(config.Server.RunURL(f.RunName))
	}
	config.Spool = f.folder(config.Server)
	config.CountLine = func(dropped int) []byte { return j.source.Dropped(j.lowestRank(), dropped, "spool") }
	j.outbox = outbox.Start(config)
	return nil
}

// closeOutbox starts the last delivery. What it returns waits for that, and says where the records are.
func (f *jobFlags) closeOutbox(o *outbox.Outbox, log *log.Logger) (wait func()) {
	closed := make(chan outbox.Outcome)
	go func() { closed <- o.Close(deliveryAllowance) }()
	return func() {
		outcome, server := <-closed, "URL"
		if o.Server != nil {
			server = shellWord(o.Server.String())
		}
		flush := fmt.Sprintf("gpuagent flush --server %s --spool %s", server, shellWord(string(o.Spool)))
		if outcome.Dropped > 0 {
			log.Printf("%s had no room in the spool", figure.Plural(outcome.Dropped, "record"))
		}
		switch {
		case outcome.Stuck:
			log.Printf("the spool's disk does not answer; deliver what reached it with: %s", flush)
		case outcome.Spooled > 0:
			log.Printf("the spool holds %s; deliver them with: %s", figure.Plural(outcome.Spooled, "record"), flush)
		case o.Server != nil && outcome.Dropped == 0:
			log.Print(o.Server.RunURL(f.RunName))
		}
	}
}

// offerModule lets the command import stallwatch, from the cache or else from a temporary folder.
func offerModule(command *exec.Cmd, log *log.Logger) (cleanUp func()) {
	cleanUp = func() {}
	path, err := python.Unpack(cacheFolder("python"))
	if err != nil {
		var folder string
		if folder, err = os.MkdirTemp("", "gpuagent-"); err == nil {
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

func ownRank() int {
	for _, variable := range []string{"RANK", "SLURM_PROCID"} {
		if rank, err := strconv.Atoi(strings.TrimSpace(os.Getenv(variable))); err == nil && rank >= 0 && rank <= span.MaxRank {
			return rank
		}
	}
	return 0
}

var unusual = regexp.MustCompile(`[^\w./:@%+=-]+`)

// scriptOf names a command by its Python script, or else by its program.
func scriptOf(words []string) string {
	name := words[0]
	for _, word := range words {
		if stem, isScript := strings.CutSuffix(word, ".py"); isScript {
			name = stem
			break
		}
	}
	return fmt.Sprintf("%.40s", unusual.ReplaceAllString(filepath.Base(name), "-"))
}

// newRunName differs even between jobs that start together, which would otherwise pass for restarts of one.
func newRunName(stem string) string {
	return stem + time.Now().Format("-20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

func shellWord(text string) string {
	if !unusual.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
