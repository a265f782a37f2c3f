//go:build !linux

package vigil

import "net"

// Other systems do not let the agent look into a process, or signal one of its threads.

func peerPID(*net.UnixConn) int { return 0 }

func signalThread(_, _ int) {}
