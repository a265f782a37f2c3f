package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"stallwatch/internal/training/span"
)

// trainer is the command line of a process that speaks the socket's protocol, and obeys a script.
func trainer(script string) []string {
	return append([]string{"--", self, "trainer"}, strings.Fields(script)...)
}

func train(script []string) {
	var conn io.Writer
	var r span.Record
	var phases int
	send := func(kind span.Kind, name string, start, end int64) {
		r.Seq, r.Kind, r.Name, r.Start, r.End = r.Seq+1, kind, name, start, end
		_, _ = conn.Write(r.Append(nil)) // the agent may be gone
	}
	for _, order := range script {
		verb, word, _ := strings.Cut(order, "=")
		number, _ := strconv.Atoi(word)
		switch verb {
		case "rank":
			var err error
			if conn, err = net.Dial("unix", os.Getenv("STALLWATCH_SOCKET")); err != nil {
				panic(err)
			}
			r = span.Record{Source: fmt.Sprint(time.Now().UnixNano(), "-", os.Getpid()), Rank: number}
			send(span.Event, "job_start", time.Now().UnixNano(), 0)
		case "phases":
			phases = number
		case "steps":
			for range number {
				r.Step, r.HasStep = r.Step+1, true
				began := time.Now().UnixNano()
				for range phases {
					send(span.Phase, "decoder", time.Now().UnixNano(), time.Now().UnixNano())
				}
				send(span.Span, "step", began, time.Now().UnixNano())
			}
		case "write":
			_, _ = io.WriteString(conn, strings.ReplaceAll(word, `\n`, "\n"))
		case "touch":
			_ = os.WriteFile(word, []byte("x"), 0o666)
		case "await":
			for _, err := os.Stat(word); err != nil; _, err = os.Stat(word) {
				time.Sleep(10 * time.Millisecond)
			}
		case "signals":
			listSignals()
		case "setsid":
			_, _ = syscall.Setsid()
		case "kill":
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		case "exit":
			os.Exit(number)
		}
	}
}

// listSignals keeps the numbers of the signals so far in a file.
func listSignals() {
	signals := make(chan os.Signal, 32)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	file, _ := os.Create("signals")
	go func() {
		for s := range signals {
			fmt.Fprintf(file, "%d ", s)
		}
	}()
}
