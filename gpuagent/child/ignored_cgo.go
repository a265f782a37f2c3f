package child

/*
#include <signal.h>

static char was_ignored[NSIG];

// A constructor runs before Go's runtime replaces the handlers.
__attribute__((constructor)) static void note_ignored(void) {
	for (int s = 1; s < NSIG; s++) {
		struct sigaction action;
		was_ignored[s] = sigaction(s, 0, &action) == 0 && action.sa_handler == SIG_IGN;
	}
}

static int ignored_at_start(int s) { return s < NSIG && was_ignored[s]; }
*/
import "C"

import "syscall"

func ignoredAtStart(s syscall.Signal) bool { return C.ignored_at_start(C.int(s)) != 0 }
