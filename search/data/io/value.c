#include "search/data/io/value.h"

#include "base/numbers.h"
#include "base/text.h"

#include <ctype.h>
#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_DIGITS = 19 }; // the decimal digits that always fit in 64 bits

static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                       1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
                                       1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27, 1e28, 1e29,
                                       1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37};

static const char *add_digits(const char *text, uint64_t *number) {
    for (unsigned digit; (digit = (unsigned char)*text - '0') < 10; text++)
        *number = *number * 10 + digit;
    return text;
}

// Converting a double to a float drops 29 bits. If those are far from the halfway point, an error
// of a few units in the last place cannot change the rounding.
static bool rounds_safely(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return labs((long)(bits & ((1 << 29) - 1)) - (1 << 28)) > 8;
}

// Parses a plain decimal several times as fast as strtod. Returns false if it cannot guarantee the
// same result.
static inline bool parse_quickly(const char *text, char mark, float *value) {
    bool negative = *text == '-';
    uint64_t mantissa = 0, power = 0;
    const char *start = text + negative, *at = add_digits(start, &mantissa);
    long digits = at - start, exponent = 0;
    if (*at == mark) {
        start = at + 1;
        at = add_digits(start, &mantissa);
        exponent = start - at;
        digits -= exponent;
    }
    if (*at == 'e' || *at == 'E') {
        bool shrinks = at[1] == '-';
        start = at + 1 + (shrinks || at[1] == '+');
        at = add_digits(start, &power);
        if (at == start || at - start > 3)
            return false;
        exponent += shrinks ? -(long)power : (long)power;
    }
    if (digits > MAX_DIGITS) // leading zeros take no room
        for (start = text + negative; *start == '0' || *start == mark; start++)
            digits -= *start == '0';
    if (*at || digits == 0 || digits > MAX_DIGITS || labs(exponent) >= COUNT_OF(powers_of_ten))
        return false;
    double number = exponent < 0 ? (double)mantissa / powers_of_ten[-exponent]
                                 : (double)mantissa * powers_of_ten[exponent];
    *value = copysignf((float)number, (float)(1 - 2 * negative));
    return rounds_safely(number);
}

static bool parse_slowly(const char *text, char mark, double *number) {
    if (mark == '.')
        return text_to_number(text, number);
    Phrase copy = phrase_format("%s", text);
    char *comma = strchr(copy.text, mark);
    if (comma)
        *comma = '.';
    return !strchr(text, '.') && strlen(text) < sizeof copy.text &&
           text_to_number(copy.text, number);
}

static bool means_missing(const char *text) {
    static const char *const words[] = {"", "nan", "?", "na", "n/a", "#n/a", "null"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

ValueKind value_parse(const char *text, char mark, float *value) {
    if (parse_quickly(text, mark, value))
        return VALUE_NUMBER;
    double number = NAN;
    bool is_word = !means_missing(text) && !parse_slowly(text, mark, &number);
    *value = (float)number;
    return is_word ? VALUE_WORD : isnan(number) ? VALUE_MISSING : VALUE_NUMBER;
}

// Up to 15 digits, and a power of ten of as many, are exact doubles, so their quotient is rounded
// just as strtod would round it.
static bool parse_exactly(const char *text, char mark, double *value) {
    uint64_t mantissa = 0;
    const char *point = add_digits(text, &mantissa);
    const char *end = *point == mark ? add_digits(point + 1, &mantissa) : point;
    if (*end || point == text || end - text > DBL_DIG)
        return false;
    *value = (double)mantissa / powers_of_ten[end > point ? end - point - 1 : 0];
    return true;
}

bool value_parse_double(const char *text, char mark, double *value) {
    return parse_exactly(text, mark, value) ||
           (parse_slowly(text, mark, value) && isfinite(*value));
}

static const char *advice_for(const char *word, char mark) {
    if (!strpbrk(word, "0123456789") || isalpha((unsigned char)word[0]))
        return "";
    if (strchr(word, mark == '.' ? ',' : '.'))
        return "; numbers take one decimal mark (see data.decimal), and none for thousands";
    return "; write numbers in ASCII and without units, as in -1234.5";
}

bool value_read(const char *text, char mark, float *value, Error *error) {
    if (!parse_quickly(text, mark, value) && value_parse(text, mark, value) == VALUE_WORD)
        return FAIL(error, "'%.40s' is not a number%s", text, advice_for(text, mark));
    return !isinf(*value) || FAIL(error, "'%.40s' is infinite, or too large for float32", text);
}

// Parses one to three digits, such as a pixel value. It avoids branching on the length, which
// varies at random.
static inline bool parse_short(const char *text, float *value) {
    uint32_t word;
    memcpy(&word, text, sizeof word);
    word = le32toh(word);
    uint32_t ends = (word - 0x01010101) & ~word & 0x80808080; // the lowest bit marks the first NUL
    if (!ends || !text[0])
        return false;
    // The last digit in the top byte.
    uint32_t digits = (word ^ 0x30303030) << (32 - (__builtin_ctz(ends) & ~7));
    *value = (float)((digits >> 8 & 255) * 100 + (digits >> 16 & 255) * 10 + (digits >> 24));
    return (((digits + 0x76767676) | digits) & 0x80808080) == 0; // each byte is below 10
}

int values_read(char *const *fields, const int *columns, int count, char mark, float *values,
                Error *error) {
    for (int i = 0; i < count; i++)
        if (!parse_short(fields[columns[i]], &values[i]) &&
            (!parse_quickly(fields[columns[i]], mark, &values[i]) || isinf(values[i])) &&
            !value_read(fields[columns[i]], mark, &values[i], error))
            return i;
    return count;
}
