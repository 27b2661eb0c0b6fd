#include "cli/help/help.h"

Phrase help_default(const Key *key) {
    return key->inherits ? phrase_format("as %s", key->inherits)
                         : phrase_format("%s", key->fallback ? key->fallback : "(not set)");
}

static void help_keys(void) {
    for (const Key *key = schema; key < schema + schema_count; key++)
        printf("%s: %s\n    %s\n    Takes %s.\n", key->path, help_default(key).text, key->help,
               key->type->describe(key).text);
}

const Topic topics[] = {
    {.name = "config", .summary = "every config key", .print = help_keys},
    {.name = "reference", .summary = "the same as Markdown", .print = help_reference},
    {.name = "schema",
     .summary = "the same as a JSON Schema, for editors",
     .print = help_json_schema},
    {.name = "man", .summary = "the man page", .print = help_man_page},
    {.name = "completion",
     .summary = "a script that completes commands in bash",
     .print = help_completion},
    {0}};

void help_overview(FILE *stream) {
    fputs("nas " HELP_PURPOSE ".\n\nUsage: nas COMMAND [OPTION]...\n\n", stream);
    for (const Command *const *command = commands; *command; command++)
        fprintf(stream, "  %-23s%s\n",
                phrase_format("%s %s", (*command)->name, (*command)->operand).text,
                (*command)->summary);
    fputs("\n  nas COMMAND --help     a command's options, with an example\n", stream);
    for (const Topic *topic = topics; topic->name; topic++)
        fprintf(stream, "  nas help %-14s%s\n", topic->name, topic->summary);
    fputs("  nas --version\n\n" HELP_STATUSES, stream);
}

void help_command(const Command *command) {
    printf("Usage: nas %s %s%s[OPTION]...\n%s.\n\n", command->name, command->operand,
           command->operand[0] ? " " : "", command->summary);
    for (Option option = 0; option < OPTION_COUNT; option++) {
        if (!command_takes(command, option))
            continue;
        char letter = options[option].letter;
        Phrase form =
            phrase_format("%s --%s %s", letter ? phrase_format("-%c,", letter).text : "   ",
                          options[option].name, options[option].value ? options[option].value : "");
        printf("  %-23s %s\n", form.text, options[option].help);
    }
    printf("\n%s", command->details);
}
