// Prints docs/config-reference.md.
#include "cli/help/help.h"

static void print_cell(const char *text) {
    for (; *text; text++)
        printf("%s%c", strchr("|*<[", *text) ? "\\" : "", *text);
    fputs(" |", stdout);
}

// Returns the first part of a key's path, or "" for a top-level key.
static Phrase section_of(const Key *key) {
    const char *dot = strchr(key->path, '.');
    return phrase_format("%.*s", dot ? (int)(dot - key->path) : 0, key->path);
}

void help_reference(void) {
    puts("# Config reference\n\n"
         "<!-- Written by `nas help reference`, from the table in cli/config/schema.c. -->\n\n"
         "This page lists every config key, and [config.md](config.md) explains how to use them.\n"
         "A dot in a name stands for nesting, so `search.epochs` is `epochs` under `search`.\n"
         "A key marked † may be changed when a run is resumed.");
    for (const Key *key = schema; key < schema + schema_count; key++) {
        Phrase section = section_of(key);
        if (key == schema || !text_equal(section.text, section_of(key - 1).text))
            printf("\n## %s\n\n| Key | Default | Meaning | Takes |\n|---|---|---|---|\n",
                   section.text[0] ? section.text : "At the top");
        printf("| `%s`%s |", key->path, key->resumable ? " †" : "");
        const Phrase cells[] = {help_default(key), phrase_format("%s", key->help),
                                key->type->describe(key)};
        for (size_t i = 0; i < sizeof cells / sizeof *cells; i++) {
            putchar(' ');
            print_cell(cells[i].text);
        }
        putchar('\n');
    }
}
