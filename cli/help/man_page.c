// nas(1), in roff.
#include "cli/help/help.h"

// Prints text as one line of roff, escaped so that none of it is a request. `Code` becomes bold.
static void print_text(const char *text, size_t length) {
    bool is_code = false;
    fputs("\\&", stdout);
    for (const char *c = text; c < text + length; c++) {
        is_code ^= *c == '`';
        const char *escape = *c == '`'    ? (is_code ? "\\fB" : "\\fR")
                             : *c == '\\' ? "\\e"
                             : *c == '-'  ? "\\-"
                             : *c == '\'' ? "\\(aq"
                             : *c == '\n' ? " "
                                          : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*c);
    }
    putchar('\n');
}

// An empty line starts a paragraph.
static void print_paragraphs(const char *text) {
    for (const char *end; (end = strstr(text, "\n\n")); text = end + 2) {
        print_text(text, end - text);
        puts(".sp");
    }
    print_text(text, strlen(text));
}

static void print_entry(Phrase term, const char *text) {
    puts(".TP");
    print_paragraphs(term.text);
    print_paragraphs(text);
}

static void print_commands(void) {
    puts(".SH COMMANDS");
    for (const Command *const *entry = commands; *entry; entry++) {
        const Command *command = *entry;
        print_entry(phrase_format("`nas %s` %s", command->name, command->operand),
                    phrase_format("%s.", command->summary).text);
        print_paragraphs(command->details);
        Phrase names = {0};
        for (Option option = 0; option < OPTION_COUNT; option++)
            if (command_takes(command, option))
                phrase_list(&names, phrase_format("`--%s`", options[option].name).text);
        puts(".br");
        print_paragraphs(phrase_format("Options: %s", names.text).text);
    }
    for (const Topic *topic = topics; topic->name; topic++)
        print_entry(phrase_format("`nas help %s`", topic->name),
                    phrase_format("Print %s.", topic->summary).text);
}

static void print_options(void) {
    puts(".SH OPTIONS");
    for (const OptionForm *form = options; form < options + OPTION_COUNT; form++)
        print_entry(phrase_format("%s`--%s` %s",
                                  form->letter ? phrase_format("`-%c`, ", form->letter).text : "",
                                  form->name, form->value ? form->value : ""),
                    form->help);
}

static void print_keys(void) {
    puts(".SH CONFIG");
    print_paragraphs("A config is YAML, and needs only `data`. Paths are relative to it. A dot in "
                     "a key goes down a level. Each key is shown with its default.");
    for (const Key *key = schema; key < schema + schema_count; key++) {
        print_entry(phrase_format("`%s`: %s", key->path, help_default(key).text), key->help);
        print_paragraphs(phrase_format("Takes %s.", key->type->describe(key).text).text);
    }
}

void help_man_page(void) {
    puts(".TH NAS 1 \"\" \"nas " NAS_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nnas \\- " HELP_PURPOSE "\n"
         ".SH SYNOPSIS\n.B nas\nCOMMAND [OPTION]...\n"
         ".SH DESCRIPTION");
    print_paragraphs("Results go to standard output, progress and messages to standard error."
                     "\n\n" HELP_STATUSES);
    print_commands();
    print_options();
    print_keys();
    puts(".SH ENVIRONMENT");
    print_entry((Phrase){"`NO_COLOR`"}, "Unless it is empty, the progress bar has no colour.");
    puts(".SH SEE ALSO");
    print_paragraphs("The manual in `share/doc/nas-search`, under the prefix of the installation.");
}
