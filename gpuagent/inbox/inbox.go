// Package inbox takes lines from any number of processes over a Unix socket.
package inbox

import (
	"bufio"
	"bytes"
	"errors"
	"io"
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
func Listen(take func(lines []byte)) (*Inbox, error) {
	var lastErr error
	for _, parent := range []string{os.TempDir(), "/tmp", "/dev/shm"} {
		if len(parent) > maxParent || !filepath.IsAbs(parent) {
			continue
		}
		listener, err := listenUnder(parent)
		if err != nil {
			lastErr = err
			continue
		}
		in := &Inbox{listener: listener, take: take, accepted: make(chan struct{})}
		go in.accept()
		return in, nil
	}
	return nil, lastErr
}

func listenUnder(parent string) (*net.UnixListener, error) {
	folder, err := os.MkdirTemp(parent, "gpuagent-")
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, "socket")})
	if err != nil {
		os.Remove(folder)
	}
	return listener, err
}

// Path is where to connect.
func (in *Inbox) Path() string { return in.listener.Addr().String() }

// Hooked reports whether some process has attached automatic timing to PyTorch. It leaves a file beside the socket.
func (in *Inbox) Hooked() bool {
	_, err := os.Stat(in.Path() + ".hooked")
	return err == nil
}

func (in *Inbox) accept() {
	defer close(in.accepted)
	for {
		conn, err := in.listener.AcceptUnix()
		switch {
		case err == nil:
			in.serve(conn)
		case errors.Is(err, os.ErrDeadlineExceeded): // set by Close
			in.acceptWaiting()
			return
		default: // out of file descriptors, for now
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// acceptWaiting empties the backlog, where a short-lived process may have left all its records.
// Go's Accept cannot do that: without a deadline it blocks, and after one it fails without looking.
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

// read passes on as many whole lines at once as have arrived. It drops a line that is cut off or longer than the buffer.
func (in *Inbox) read(from io.Reader) {
	reader := bufio.NewReaderSize(from, bufferSize)
	for {
		first, err := reader.ReadSlice('\n')
		isBroken := err != nil && len(first) > 0
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if isBroken {
			in.broken.Add(1)
		}
		if err != nil {
			return
		}
		if !isBroken {
			in.take(first)
		}
		buffered, _ := reader.Peek(reader.Buffered()) // neither call can fail within what is buffered
		if end := bytes.LastIndexByte(buffered, '\n') + 1; end > 0 {
			in.take(buffered[:end])
			_, _ = reader.Discard(end)
		}
	}
}

// Close takes all that has been written, and gives processes that are still connected a moment to finish.
// It returns how many lines were cut off or too long.
func (in *Inbox) Close(linger time.Duration) (broken int) {
	_ = in.listener.SetDeadline(time.Now())
	<-in.accepted
	in.listener.Close()
	defer os.RemoveAll(filepath.Dir(in.Path())) // a line that is still unread may speak of a file there
	hangUp := time.AfterFunc(linger, func() {
		for conn := range in.conns.Range {
			_ = conn.(*net.UnixConn).CloseRead() // what is already in the socket can still be read
		}
	})
	defer hangUp.Stop()
	in.readers.Wait()
	// A process that leaves its rest has had a line cut off, which is in the file whole.
	rests := in.takeRests()
	return max(0, int(in.broken.Load())-rests)
}

// takeRests reads the files in which processes left their last lines, because the agent was not reading. It counts them.
func (in *Inbox) takeRests() (count int) {
	folder := filepath.Dir(in.Path())
	files, _ := os.ReadDir(folder) // if it cannot be read, it could not be written
	for _, entry := range files {
		if filepath.Ext(entry.Name()) != ".rest" {
			continue
		}
		if file, err := os.Open(filepath.Join(folder, entry.Name())); err == nil {
			in.read(file)
			file.Close()
			count++
		}
	}
	return count
}
