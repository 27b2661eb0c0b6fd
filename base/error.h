// Errors as values: a fallible function returns false (or NULL) and says why in an Error.
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, (position), (position) + 1)))

typedef struct {
    char message[1024];
} Error;

PRINTF_LIKE(2) void error_set(Error *error, const char *format, ...);

// Puts "context: " before the message.
PRINTF_LIKE(2) void error_prefix(Error *error, const char *format, ...);

// Both macros evaluate to false, so that a function can end in `return FAIL(error, ...)`.
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_IN(error, ...) (error_prefix(error, __VA_ARGS__), false)
