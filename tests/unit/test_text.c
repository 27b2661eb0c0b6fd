// UTF-8 as RFC 3629 has it.
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/check.h"

#include <string.h>

static void characters_are_decoded(void **state) {
    static const struct {
        const char *bytes;
        unsigned code;
        bool is_printable;
    } characters[] = {{"a", 'a', true},
                      {"\x1b", 0x1b, false},
                      {"\xc2\x9b", 0x9b, false},
                      {"\xc3\xb6", 0xf6, true},
                      {"\xe2\x80\xae", 0x202e, false}, // NOLINT(misc-misleading-bidirectional)
                      {"\xe2\x80\x8d", 0x200d, true},  // joins emoji
                      {"\xe2\x80\xa8", 0x2028, false},
                      {"\xe8\xb5\xb0", 0x8d70, true},
                      {"\xef\xbf\xbd", 0xfffd, true},
                      {"\xef\xbf\xbf", 0xffff, false},
                      {"\xf1\x90\x80\x80", 0x50000, true}, // not yet assigned
                      {"\xf0\x9f\x90\x88", 0x1f408, true}};
    for (int i = 0; i < COUNT_OF(characters); i++) {
        Phrase text = phrase_format("%s\xc3\xa4z", characters[i].bytes);
        size_t size = strlen(characters[i].bytes);
        unsigned code;
        bool is_printable;
        assert_true(text_is_utf8(text.text));
        assert_int_equal(text_decode(text.text, &code), size);
        assert_int_equal(code, characters[i].code);
        assert_int_equal(text_next_character(text.text, &is_printable), size);
        assert_int_equal(is_printable, characters[i].is_printable);
    }
}

// Stray, Latin-1, cut short, longer than needed, a surrogate, and beyond U+10FFFF.
static void other_bytes_are_passed_one_by_one(void **state) {
    static const char *const texts[] = {"\x9b",     "\xf6z",        "\xe8\xb5",
                                        "\xc0\x9b", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        bool is_printable;
        assert_false(text_is_utf8(phrase_format("\xc3\xa4%s", texts[i]).text));
        assert_int_equal(text_next_character(texts[i], &is_printable), 1);
        assert_false(is_printable);
    }
}

static void width_counts_columns(void **state) {
    assert_int_equal(text_width("gr\xc3\xbcn"), 4);
    assert_int_equal(text_width("gru\xcc\x88n"), 4); // with a combining mark
    assert_int_equal(text_width("\xe8\xb5\xb0"), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(characters_are_decoded),
                                       cmocka_unit_test(other_bytes_are_passed_one_by_one),
                                       cmocka_unit_test(width_counts_columns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
