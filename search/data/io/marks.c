#include "search/data/io/marks.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

enum { MAX_UNIT_BYTES = 6 };

static char *skip_stamp(char *line) {
    if (!isdigit((unsigned char)line[0]) || !line[1] || line[2] != ':')
        return line;
    char *end = line + strspn(line, DIGITS ":.");
    return strncmp(end, " ->", 3) == 0 ? end + 3 + (end[3] == ' ') : line;
}

char *marks_unwrap(char *line, char delimiter) {
    static const char openers[] = "([{<", closers[] = ")]}>";
    line = skip_stamp(line);
    char *end = line + strlen(line);
    while (end > line && end[-1] == ' ')
        end--;
    if (end > line && end[-1] == ';' && delimiter != ';')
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
    size_t name = marks_name_length(field);
    const char *number = name ? field + name + 1 : field;
    number += strspn(number, " $([{<~+-");
    const char *mark = number + strspn(number, DIGITS ".,");
    return isdigit((unsigned char)*number) && strlen(mark) <= MAX_UNIT_BYTES &&
           !strpbrk(mark, "01456789"); // a unit may be squared or cubed
}
