#include "cli/output/terminal.h"

#include "base/memory.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINE_BYTES = 1 << 16 };

static bool has_status;

// Replaces unprintable characters with '?' in place, except those in `allowed`, and returns the new
// size. A NUL must follow the text.
static size_t make_printable(char *text, size_t size, const char *allowed) {
    char *end = text;
    for (size_t at = 0, step; at < size; at += step) {
        bool is_printable;
        step = text_next_character(text + at, &is_printable);
        if (is_printable || (text[at] && strchr(allowed, text[at])))
            end = (char *)memmove(end, text + at, step) + step;
        else
            *end++ = '?';
    }
    *end = '\0';
    return end - text;
}

static ssize_t write_guarded(void *terminal, const char *data, size_t size) {
    char *text = memcpy(NEW(char, size + 1), data, size);
    size_t length = make_printable(text, size, "\n\t");
    bool ok = fwrite(text, 1, length, terminal) == length && fflush(terminal) == 0;
    free(text);
    return ok ? (ssize_t)size : 0;
}

static int close_guarded(void *terminal) {
    return fclose(terminal);
}

// Wraps a terminal's stream in a filter for control characters. It is line-buffered, so that the
// filter never sees half of a UTF-8 character.
static FILE *guard(FILE *stream, char buffer[LINE_BYTES]) {
    if (!stream || !isatty(fileno(stream)))
        return stream;
    cookie_io_functions_t functions = {.write = write_guarded, .close = close_guarded};
    FILE *guarded = fopencookie(stream, "w", functions);
    if (!guarded)
        memory_exhausted();
    setvbuf(guarded, buffer, _IOLBF, LINE_BYTES);
    return guarded;
}

void terminal_guard_output(void) {
    static char buffer[LINE_BYTES];
    stdout = guard(stdout, buffer);
}

FILE *terminal_open_guarded(const char *path) {
    static char buffer[LINE_BYTES];
    return guard(fopen(path, "we"), buffer);
}

// Opens only character devices, since closing a pipe would signal end of file to its reader.
bool terminal_is_at(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISCHR(status.st_mode))
        return false;
    int device = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (device < 0)
        return false;
    bool is_terminal = isatty(device);
    close(device);
    return is_terminal;
}

void terminal_line(FILE *stream, const char *format, ...) {
    char *line;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length < 0)
        memory_exhausted();
    make_printable(line, length, "");
    terminal_status("");
    fprintf(stream, "%s\n", line);
    free(line);
}

int terminal_status_width(void) {
    const char *kind = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (kind && text_equal(kind, "dumb")))
        return 0;
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void terminal_status(const char *text) {
    if (text[0] || has_status)
        fprintf(stderr, "\r%s\033[K", text);
    has_status = text[0];
}

Phrase terminal_duration(double seconds) {
    long whole = lround(seconds);
    if (whole < 60)
        return phrase_format("%lds", whole);
    return whole < 3600 ? phrase_format("%ldm %02lds", whole / 60, whole % 60)
                        : phrase_format("%ldh %02ldm", whole / 3600, whole / 60 % 60);
}

Phrase terminal_count(double count) {
    Phrase digits = phrase_format("%.0f", count), grouped = {0};
    for (size_t i = 0, length = strlen(digits.text); i < length; i++)
        phrase_append(&grouped, "%s%c", i && (length - i) % 3 == 0 ? "," : "", digits.text[i]);
    return grouped;
}

// Unprintable bytes are written in the shell's form $'\x1b'.
char *terminal_shell_word(const char *text) {
    bool is_plain = true;
    for (const char *c = text; *c; c++)
        is_plain &= isalnum((unsigned char)*c) || strchr("/._-+,:@", *c);
    if (is_plain)
        return text_format("%s", text);
    char *word = NEW(char, sizeof "'$'\\x00''" * (strlen(text) + 1)), *end = stpcpy(word, "'");
    while (*text) {
        bool is_printable;
        size_t size = text_next_character(text, &is_printable);
        for (const char *next = text + size; text < next; text++)
            if (!is_printable)
                end += sprintf(end, "'$'\\x%02x''", (unsigned char)*text);
            else
                end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    }
    *end = '\'';
    return word;
}
