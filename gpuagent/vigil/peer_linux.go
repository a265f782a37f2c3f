package vigil

import (
	"net"
	"syscall"
)

// peerPID is that of the process at the other end, or 0 if the agent cannot see it.
func peerPID(conn *net.UnixConn) (pid int) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		if peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
			pid = int(peer.Pid)
		}
	})
	return pid
}

func signalThread(pid, thread int) {
	_ = syscall.Tgkill(pid, thread, syscall.SIGURG) // it may have just ended
}
