package child

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// A scheduler signals a job's processes one after another, within about this time.
	signalSpread = 25 * time.Millisecond
	// A witness that takes longer than this to answer is stopped.
	witnessTimeout = 3 * time.Second
)

// witness tells a signal that was sent to the agent alone from one that was sent to the whole job,
// as Ctrl-C, `kill -- -GROUP`, systemd and Slurm do. The command has had the second kind already, and
// many trainers take a repeat as an order to quit without saving.
//
// Nothing in a signal says who else got it, so an idle shell stands beside the command and lists what reaches it.
// It is not the agent's own program, which `pkill gpuagent` would hit too. Without a witness every signal is passed on.
type witness struct {
	shell   *exec.Cmd
	ask     io.Writer
	answers *os.File
	lines   *bufio.Scanner
	seen    map[syscall.Signal]bool
	// matched is when each signal was last taken from seen. The shell prints a quick repeat
	// only once, so one line of its stands for every arrival before that time.
	matched map[syscall.Signal]time.Time
}

// witnessLoop answers each line of input with a dot, and exits when the input ends.
// A trapped signal also makes `read` fail, so each trap sets hit to tell the two apart.
const witnessLoop = `while :; do hit=; if read -r line; then echo .; elif [ -z "$hit" ]; then exit; fi; done`

// startWitness never fails: a witness whose shell could not start sees no signals.
func startWitness(signals []os.Signal) *witness {
	var script strings.Builder
	for _, s := range signals {
		fmt.Fprintf(&script, "trap 'hit=1; echo %[1]d' %[1]d; ", s.(syscall.Signal))
	}
	w := &witness{seen: map[syscall.Signal]bool{}, matched: map[syscall.Signal]time.Time{}}
	w.shell = exec.Command("/bin/sh", "-c", script.String()+witnessLoop)
	w.shell.Env = []string{}
	w.shell.Dir = "/"
	answers, shellOutput, err := os.Pipe()
	if err != nil {
		return w
	}
	defer shellOutput.Close()
	w.shell.Stdout = shellOutput
	w.ask, err = w.shell.StdinPipe()
	if err == nil {
		err = w.shell.Start()
	}
	if err != nil {
		answers.Close()
		return w
	}
	w.answers = answers
	w.lines = bufio.NewScanner(answers)
	w.poll() // its traps are set once it answers
	return w
}

// poll notes the signals that the shell has printed, up to its dot.
func (w *witness) poll() {
	if w.answers == nil {
		return
	}
	_, _ = io.WriteString(w.ask, "\n") // a failure shows as no answer
	_ = w.answers.SetReadDeadline(time.Now().Add(witnessTimeout))
	for w.lines.Scan() {
		number, err := strconv.Atoi(w.lines.Text())
		if err != nil {
			return
		}
		w.seen[syscall.Signal(number)] = true
	}
	w.stop()
}

// alsoGot reports whether a signal that the agent got has reached the witness too.
func (w *witness) alsoGot(a arrival) bool {
	time.Sleep(time.Until(a.at.Add(signalSpread)))
	w.poll()
	if w.seen[a.signal] {
		w.seen[a.signal] = false
		w.matched[a.signal] = time.Now()
	}
	return a.at.Before(w.matched[a.signal])
}

func (w *witness) stop() {
	if w.answers != nil {
		_ = w.shell.Process.Kill()
		_ = w.shell.Wait()
		w.answers.Close()
		w.answers = nil
	}
}
