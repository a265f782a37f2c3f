// Package inbox takes lines from any number of processes over a Unix socket.
package inbox

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// A connection's buffer, and so the longest line.
	bufferSize = 1 << 20
	// A socket's path has 104 bytes on some systems, and the folder's own name needs some.
	maxParent = 64
)

// Inbox is a listening socket in a folder that only this user can enter.
type Inbox struct {
	listener *net.UnixListener
	take     func(lines []byte)
	accepted chan struct{}
	readers  sync.WaitGroup
	conns    sync.Map // of *net.UnixConn
	broken   atomic.Int64
}

// Listen calls take with whole lines, from one goroutine for each connection. They are valid until it returns.
func Listen(take func(lines []byte)) (in *Inbox, err error) {
	for _, parent := range []string{os.TempDir(), "/tmp", "/dev/shm"} {
		if len(parent) > maxParent || !filepath.IsAbs(parent) {
			continue
		}
		var folder string
		if folder, err = os.MkdirTemp(parent, "gpuagent-"); err != nil {
			continue
		}
		in = &Inbox{take: take, accepted: make(chan struct{})}
		if in.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, "socket")}); err == nil {
			go in.accept()
			return in, nil
		}
		os.Remove(folder)
	}
	return nil, err
}

// Path is where to connect.
func (in *Inbox) Path() string { return in.listener.Addr().String() }

func (in *Inbox) accept() {
	defer close(in.accepted)
	for {
		conn, err := in.listener.AcceptUnix()
		switch {
		case err == nil:
			in.serve(conn)
		case errors.Is(err, os.ErrDeadlineExceeded):
			in.acceptWaiting()
			return
		default: // out of file descriptors, for now
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// acceptWaiting empties the backlog, where a short-lived process may have left all its records.
// Accept cannot do that: it either waits, or past its deadline does not look.
func (in *Inbox) acceptWaiting() {
	raw, err := in.listener.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(listener uintptr) {
		for {
			fd, _, err := syscall.Accept(int(listener))
			if err != nil {
				return
			}
			file := os.NewFile(uintptr(fd), "")
			if conn, err := net.FileConn(file); err == nil {
				in.serve(conn.(*net.UnixConn))
			}
			file.Close()
		}
	})
}

func (in *Inbox) serve(conn *net.UnixConn) {
	in.conns.Store(conn, nil)
	in.readers.Go(func() {
		defer in.conns.Delete(conn)
		defer conn.Close()
		in.read(conn)
	})
}

func (in *Inbox) read(conn *net.UnixConn) {
	buffer, filled, tooLong := make([]byte, bufferSize), 0, false
	for {
		n, err := conn.Read(buffer[filled:])
		filled += n
		if end := bytes.LastIndexByte(buffer[:filled], '\n') + 1; end > 0 {
			start := 0
			if tooLong {
				start, tooLong = bytes.IndexByte(buffer, '\n')+1, false
				in.broken.Add(1)
			}
			in.take(buffer[start:end])
			filled = copy(buffer, buffer[end:filled])
		} else if filled == len(buffer) {
			filled, tooLong = 0, true
		}
		if err != nil {
			if filled > 0 || tooLong {
				in.broken.Add(1)
			}
			return
		}
	}
}

// Close takes all that has been written, and gives processes that are still connected a moment to finish.
// It returns how many lines were cut off or too long.
func (in *Inbox) Close(linger time.Duration) (broken int) {
	_ = in.listener.SetDeadline(time.Now())
	<-in.accepted
	in.listener.Close()
	os.Remove(filepath.Dir(in.Path()))
	defer time.AfterFunc(linger, func() {
		for conn := range in.conns.Range {
			_ = conn.(*net.UnixConn).CloseRead() // what is already in the socket can still be read
		}
	}).Stop()
	in.readers.Wait()
	return int(in.broken.Load())
}
