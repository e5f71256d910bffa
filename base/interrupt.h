/* Signals become a request to stop, so that one path restores the registers on every exit. */
#pragma once

#include <sys/types.h>

#include "base/alarm.h"
#include "base/error.h"

/* Rings when a signal asks us to stop. */
extern struct sf_alarm sf_interrupt_alarm;

/* For a tool's main(), never the library: catches every signal that would end the process.
 * PIPE and XFSZ only make the write fail. */
void sf_interrupt_catch(void);

/* The first signal that asked us to stop, or 0. */
int sf_interrupt_signal(void);
/* SF_INTERRUPTED once there has been one. Long loops call it. */
enum sf_status sf_interrupt_check(struct sf_error *err);

/* While `pid` is non-zero, signals that it did not get itself are also sent on to it. */
void sf_interrupt_forward_to(pid_t pid);

/* `rescue` runs inside the handler of a crash (SEGV, BUS, ILL, FPE, ABRT), before we die of it. */
void sf_interrupt_on_crash(void (*rescue)(void));
