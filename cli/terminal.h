/* Standard error: messages, and one status line that they push aside. */
#pragma once

#include "cli/page.h"

/* True on a terminal that understands escape sequences. */
bool is_terminal(int fd);
bool wants_colour(int fd);

/* Writes all of a page and empties it. `name` is for the message. */
bool page_write(page *p, int fd, const char *name, error *err);

/* Whether page_write failed so because nobody reads its pipe any more, as after `| head`. */
bool is_closed_pipe(const error *err);

/* Writes a page to standard output, and frees it. */
bool page_print(page *p, error *err);

/* One line each, made safe whatever the arguments hold. */
PRINTF_LIKE(1) void note(const char *format, ...);
PRINTF_LIKE(1) void warning(const char *format, ...);
void complain(const error *err);

/* From now on, notes and warnings are dropped. */
void hush_notes(void);

/* Replaces the status line with `subject` and `figures`, shortening the subject to fit. */
void status_show(const char *subject, const char *figures);
void status_clear(void); /* safe in a signal handler */
