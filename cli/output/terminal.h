// Prints and formats text for a terminal.
#pragma once

#include "base/text.h"

#include <stdio.h>

// From now on, if standard output is a terminal, the control characters in whatever is written to
// it become '?', except for newlines and tabs. Pipes and files get the bytes as they are.
void terminal_guard_output(void);

// Opens a path for writing, with that guard if it is a terminal, as /dev/stdout may be. Only one
// can be open at a time.
FILE *terminal_open_guarded(const char *path);

bool terminal_is_at(const char *path);

// Prints one line, in place of the status line if there is one. Control characters, which labels
// and file names may hold, become '?'.
PRINTF_LIKE(2) void terminal_line(FILE *stream, const char *format, ...);

// The width of the terminal on standard error; 0 if there is none that can redraw a line.
int terminal_status_width(void);

// Draws the status line again, or removes it if the text is empty. The text is trusted.
void terminal_status(const char *text);

// As in "45s", "3m 20s" or "1h 05m".
Phrase terminal_duration(double seconds);

// As in "1,797".
Phrase terminal_count(double count);

// Quotes text as one printable shell word. Release the result with free().
char *terminal_shell_word(const char *text);
