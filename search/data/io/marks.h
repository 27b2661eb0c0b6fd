// What devices and terminals write around their numbers.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Cuts off what surrounds a line's fields: a serial monitor's "12:00:01.123 -> ", a pair of
// brackets, and a closing semicolon, unless that is the delimiter. Returns what is left.
char *marks_unwrap(char *line, char delimiter);

// Returns the length of the name in a field such as "ax:0.5" or "ax = 0.5", up to its colon or
// equals sign. Returns 0 if the field has no name.
size_t marks_name_length(const char *field);

// True for a number with a mark that keeps it from being read, as in "9.81 g", "$12", "0x1f",
// "ax:0.5" or "IMU 0.5".
bool marks_hide_number(const char *field);
