/* What a run leaves behind when a signal or a failure ends it: a tidy terminal, and a partial file
 * that holds only whole rows. There is at most one such file. */
#pragma once

#include <stddef.h>

/* After tidying up, the process still dies of the signal, so that a shell's loop stops too. */
void catch_interrupts(void);

/* From now on the first signal is only noted, so that the run can save itself. A second kills. */
void defer_interrupts(void);
bool interrupt_is_pending(void);
void raise_pending_interrupt(void);
void dismiss_interrupt(void); /* for a run that is meant to end by one */

/* `path` is open as `fd`, and must last until it is forgotten or abandoned. */
void partial_watch(const char *path, int fd, size_t whole_bytes);

/* That many more of its bytes are whole rows. */
void partial_advance(size_t bytes);

void partial_forget(void);

/* Cuts the file back to its whole rows and says where they are, or removes it if there are none. */
void partial_abandon(void);
