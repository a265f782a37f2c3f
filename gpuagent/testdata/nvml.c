// A stand-in for libnvidia-ml.so.1, with three GPUs. The macros OLD, INIT_FAILS, INIT_HANGS, HANGS and CRASHES give it faults, and XID gives one to GPU 1.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OK, NOT_SUPPORTED = 3, MISMATCH = 18 };
typedef unsigned long long u64;
typedef long device; // the index plus 1

const char *nvmlErrorString(int code) { return code == MISMATCH ? "Driver/library version mismatch" : "other"; }

int nvmlInit_v2(void) {
#ifdef INIT_HANGS
  for (;;) pause();
#endif
#ifdef INIT_FAILS
  return MISMATCH;
#endif
  return OK;
}

int nvmlDeviceGetCount_v2(unsigned *count) { *count = 3; return OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, device *d) { *d = index + 1; return OK; }
int nvmlDeviceGetUUID(device d, char *uuid, unsigned size) { snprintf(uuid, size, "GPU-a%ld-ffff", d - 1); return OK; }

int nvmlDeviceGetUtilizationRates(device d, unsigned rates[2]) {
#ifdef HANGS
  while (d == 1) pause();
#endif
#ifdef CRASHES
  _exit(127);
#endif
  rates[0] = 89 + d, rates[1] = 7;
  return d == 3 ? NOT_SUPPORTED : OK;
}

int nvmlDeviceGetMemoryInfo(device d, u64 memory[3]) { memory[2] = 6000000000; return OK; }
int nvmlDeviceGetPowerUsage(device d, unsigned *milliwatts) { *milliwatts = d == 3 ? -1 : 312500; return OK; }
int nvmlDeviceGetClockInfo(device d, int clock, unsigned *mhz) { *mhz = clock == 1 ? 1410 : 9; return OK; }
int nvmlDeviceGetCurrentClocksThrottleReasons(device d, u64 *reasons) { *reasons = 0x20; return OK; }

#ifdef XID
typedef struct { device d; u64 type, data; unsigned instances[2]; } event;
int nvmlEventSetCreate(device **set) { *set = calloc(1, sizeof(device)); return OK; }
int nvmlDeviceRegisterEvents(device d, u64 types, device *set) { *set = d; return OK; }
int nvmlEventSetWait_v2(device *set, event *e, unsigned ms) {
  while (*set != 2) pause();
  e->d = *set, e->data = 79, *set = 0;
  return OK;
}
#endif

#ifndef OLD
int nvmlDeviceGetMemoryInfo_v2(device d, u64 memory[5]) { memory[4] = 5000000000; return OK; }
int nvmlDeviceGetCurrentClocksEventReasons(device d, u64 *reasons) { *reasons = 0x44; return OK; }
#endif
