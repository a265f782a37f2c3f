package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachSignalArrivesOnce(t *testing.T) {
	for name, c := range map[string]struct {
		verb, first string
		toGroup     bool
	}{
		"sent to the agent":                {"run", "", false},
		"sent to the group":                {"run", "", true},
		"sent to a group the trainer left": {"run", "setsid", true},
		"under watch":                      {"watch --out samples", "", true},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			p := h.agent(append(strings.Fields(c.verb), trainer(c.first+" signals touch=up await=go exit=42")...)...).start()
			defer h.write("go", "x")
			h.awaitFile("up")
			want := ""
			send := func(to int, s syscall.Signal) {
				require.NoError(t, syscall.Kill(to, s))
				want += fmt.Sprintf("%d ", s)
				h.until("signal "+s.String(), func() bool { return len(h.read("signals")) >= len(want) })
			}
			for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGINT, syscall.SIGQUIT} {
				to := p.Process.Pid
				if c.toGroup {
					to = -to
				}
				send(to, s)
				send(p.Process.Pid, syscall.SIGUSR2) // it queues behind any repeat
			}
			send(p.Process.Pid, syscall.SIGTERM)
			assert.Equal(t, want, h.read("signals"))
			h.write("go", "x")
			p.exits(42)
		})
	}
}

func TestSignalStatusAndNohup(t *testing.T) {
	h := newHost(t)
	h.agent("run", "--", "sh", "-c", "kill -TERM $PPID; exec sleep 100").exits(143)
	h.program("sh", "-c", `trap '' HUP; exec "$0" run -- sh -c 'kill -HUP $$ $PPID; exit 5'`, self).exits(5)
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	for _, verb := range []string{"run", "watch --out samples"} {
		for _, name := range []string{"HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "PIPE", "XFSZ", "40"} {
			t.Run(verb+" "+name, func(t *testing.T) {
				script := fmt.Sprintf(`trap '' %[1]s; exec "$0" %[2]s -- sh -c 'kill -%[1]s $$ $PPID; sleep 0.1; exit 5'`, name, verb)
				newHost(t).program("sh", "-c", script, self).exits(5)
			})
		}
	}
}

func TestOtherSignalsKeepTheirDefaults(t *testing.T) {
	h := newHost(t)
	h.program("sh", "-c", `trap '' USR1; exec "$0" run -- sh -c 'kill -USR2 $$'`, self).exits(128 + int(syscall.SIGUSR2))
	h.agent("run", "--", "sh", "-c", "kill -PIPE $$").exits(128 + int(syscall.SIGPIPE))
}

func TestAnIgnoredSignalReachesATrainerThatHandlesIt(t *testing.T) {
	h := newHost(t)
	wrapper := []string{"-c", `trap '' USR1; exec "$0" run "$@"`, self}
	p := h.program("sh", append(wrapper, trainer("signals touch=up await=go")...)...).start()
	h.awaitFile("up")
	require.NoError(t, p.Process.Signal(syscall.SIGUSR1))
	h.awaitFile("signals")
	h.write("go", "x")
	p.exits(0)
	assert.Equal(t, fmt.Sprintf("%d ", syscall.SIGUSR1), h.read("signals"))
}

func TestCtrlCKillsTheAgentOnceItsRecordsAreSafe(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	p := s.job("r", "rank=0 steps=3 touch=up await=go").start()
	h.awaitFile("up")
	require.NoError(t, syscall.Kill(-p.Process.Pid, syscall.SIGINT))
	assert.Equal(t, syscall.SIGINT, p.exits(-1).ProcessState.Sys().(syscall.WaitStatus).Signal())
	assert.Equal(t, 3, s.run("r").StepCount)
	assert.Equal(t, map[int]int{0: 130}, s.run("r").exitCodes())
}

func TestCtrlCStopsAShellsLoop(t *testing.T) {
	for _, verb := range []string{"run", "watch --out samples"} {
		t.Run(verb, func(t *testing.T) {
			h := newHost(t)
			loop := `for i in 1 2; do "$0" ` + verb + ` -- sh -c "echo $i >> begun; [ $i = 2 ] || exec sleep 100"; done`
			p := h.program("bash", "-c", loop, self).start()
			h.awaitFile("begun")
			require.NoError(t, syscall.Kill(-p.Process.Pid, syscall.SIGINT))
			p.exits(-1)
			assert.Equal(t, "1\n", h.read("begun"))
		})
	}
}

func TestAnInterruptThatOnlyTheCommandGotIsAStatus(t *testing.T) {
	newHost(t).agent("run", "--", "sh", "-c", "kill -INT $$").exits(130)
}
