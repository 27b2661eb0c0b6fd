#include "search/data/io/marks.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

enum { MAX_UNIT_BYTES = 6 };

// A terminal's stamp ends in an arrow, or stands in square brackets.
static char *skip_stamp(char *line) {
    char *start = line + (*line == '[');
    if (!isdigit((unsigned char)start[0]) || !start[1] || (start[2] != ':' && start == line))
        return line;
    char *end = start + strspn(start, start == line ? DIGITS ":." : DIGITS ":.-/ ");
    if (start > line)
        return *end == ']' && memchr(start, ':', end - start) && end[1] == ' ' ? end + 2 : line;
    size_t arrow = strncmp(end, " ->", 3) == 0 ? 3 : strncmp(end, " >", 2) == 0 ? 2 : 0;
    return arrow ? end + arrow + (end[arrow] == ' ') : line;
}

char *marks_unwrap(char *line, char delimiter) {
    static const char openers[] = "([{<", closers[] = ")]}>";
    line = skip_stamp(line);
    char *end = line + strlen(line);
    while (end > line && end[-1] == ' ')
        end--;
    while (end > line && end[-1] == ';' && delimiter != ';')
        *--end = '\0';
    // A row of units, as in [s],[g], has the opening bracket more than once.
    const char *opener = end - line >= 2 ? strchr(openers, *line) : NULL;
    if (!opener || end[-1] != closers[opener - openers] || strchr(line + 1, *opener))
        return line;
    end[-1] = '\0';
    return line + 1;
}

size_t marks_name_length(const char *field) {
    size_t length = strcspn(field, ":=");
    return isalpha((unsigned char)field[0]) && field[length] && !strchr(field + length + 1, ':')
               ? length
               : 0;
}

bool marks_hide_number(const char *field) {
    const char *last = strrchr(field, ' ');
    if (strncmp(field, "0x", 2) == 0 ||
        (last && strchr(last, '.') && !last[strspn(last, " +-." DIGITS)]))
        return true;
    size_t name = marks_name_length(field);
    const char *number = name ? field + name + 1 : field;
    number += strspn(number, " $([{<~+-");
    const char *mark = number + strspn(number, DIGITS ".,");
    return isdigit((unsigned char)*number) && strlen(mark) <= MAX_UNIT_BYTES &&
           !strpbrk(mark, "01456789"); // a unit may be squared or cubed
}
