// The command line: picks the command, and parses its options.
#include "cli/help/help.h"
#include "cli/output/terminal.h"
#include "cli/process.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>

// The code that getopt_long returns for an option: its letter, or else a number from 256 up.
static int code_of(Option option) {
    return options[option].letter ? options[option].letter : 256 + (int)option;
}

static bool store_option(Arguments *arguments, Option option, Error *error) {
    if (options[option].value && !optarg[0])
        return FAIL(error, "--%s needs a value", options[option].name);
    arguments->values[option] = options[option].value ? optarg : "";
    if (option == OPTION_SET)
        APPEND(arguments->overrides, arguments->override_count, optarg);
    if (option == OPTION_THRESHOLD)
        APPEND(arguments->thresholds, arguments->threshold_count, optarg);
    if (option == OPTION_DEVICE || option == OPTION_THREADS)
        APPEND(arguments->overrides, arguments->override_count,
               pool_adopt(&arguments->pool, text_format("%s=%s", options[option].name, optarg)));
    return true;
}

static bool parse_arguments(const Command *command, int argc, char **argv, Arguments *arguments,
                            Error *error) {
    struct option table[OPTION_COUNT + 1] = {0};
    for (Option option = 0; option < OPTION_COUNT; option++)
        table[option] = (struct option){options[option].name, options[option].value != NULL, NULL,
                                        code_of(option)};
    for (int code; (code = getopt_long(argc, argv, ":o:qh", table, NULL)) != -1;) {
        Option option = 0;
        while (option < OPTION_COUNT && code_of(option) != code)
            option++;
        if (code == ':')
            return FAIL(error, "%s needs a value", argv[optind - 1]);
        if (option == OPTION_COUNT)
            return optopt > ' ' && optopt < 127
                       ? FAIL(error, "unknown option -%c", optopt)
                       : FAIL(error, "unknown option %s", argv[optind - 1]);
        if (!command_takes(command, option))
            return FAIL(error, "%s does not take --%s", command->name, options[option].name);
        if (!store_option(arguments, option, error))
            return false;
    }
    arguments->operand = argv[optind];
    arguments->inputs = argv + optind + 1;
    arguments->input_count = argc - optind - 1;
    bool takes_inputs = strstr(command->operand, "...") != NULL;
    if (takes_inputs && strchr(command->operand, ' ') && !strchr(command->operand, '[') &&
        arguments->input_count < 1 && !arguments->values[OPTION_HELP])
        return FAIL(error, "%s needs %s", command->name, command->operand);
    int operands = command->operand[0] ? 1 : 0;
    if (!takes_inputs && argc - optind > operands)
        return FAIL(error, "unexpected argument '%s'", argv[optind + operands]);
    bool is_optional = !operands || (command->operand[0] == '[' && !arguments->operand);
    return arguments->values[OPTION_HELP] || is_optional ||
           (arguments->operand && arguments->operand[0]) ||
           FAIL(error, "%s needs a %s", command->name, command->operand);
}

// Flushes the output of a command that has done its work, and returns the exit status.
static int finish_output(bool is_summary) {
    bool is_flushed = fflush(stdout) == 0;
    if (is_flushed && !ferror(stdout))
        return STATUS_DONE;
    // If only an earlier write failed, its cause is no longer known.
    Phrase cause = is_flushed ? (Phrase){""} : phrase_format(": %s", strerror(errno));
    terminal_line(stderr, "nas: cannot write the output%s%s", cause.text,
                  is_summary ? "; the files are saved all the same" : "");
    clearerr(stdout);
    return is_summary ? STATUS_DONE : STATUS_FAILED;
}

static int run_command(const Command *command, int argc, char **argv) {
    Arguments arguments = {0};
    Error error;
    int status = STATUS_DONE;
    if (!parse_arguments(command, argc, argv, &arguments, &error)) {
        terminal_line(stderr, "nas: %s; see `nas %s --help`", error.message, command->name);
        status = STATUS_BAD_INPUT;
    } else if (arguments.values[OPTION_HELP]) {
        help_command(command);
    } else {
        // A filter ends quietly when its reader has had enough, as in `nas predict ... | head`.
        if (!command->prints_only_summary && !arguments.values[OPTION_OUTPUT])
            signal(SIGPIPE, SIG_DFL);
        status = command->run(&arguments);
        if (status == STATUS_DONE && command->prints_only_summary)
            status = finish_output(true);
    }
    free(arguments.overrides);
    free(arguments.thresholds);
    pool_free(&arguments.pool);
    return status;
}

static const Command *find_command(const char *name) {
    for (int i = 0; commands[i]; i++)
        if (text_equal(commands[i]->name, name))
            return commands[i];
    return NULL;
}

static int explain(const char *name) {
    const Topic *topic = topics;
    while (topic->name && !text_equal(topic->name, name))
        topic++;
    if (topic->name) {
        topic->print();
    } else if (find_command(name)) {
        help_command(find_command(name));
    } else {
        terminal_line(stderr, "nas: there is no help on '%s'; see `nas --help`", name);
        return STATUS_BAD_INPUT;
    }
    return STATUS_DONE;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        help_overview(stderr);
        return STATUS_BAD_INPUT;
    }
    if (find_command(argv[1]))
        return run_command(find_command(argv[1]), argc - 1, argv + 1);
    if (text_equal(argv[1], "--version")) {
        puts("nas " NAS_VERSION);
        return STATUS_DONE;
    }
    if (text_find((const char *[]){"help", "--help", "-h", NULL}, argv[1]) < 0) {
        Phrase names = {0};
        for (int i = 0; commands[i]; i++)
            phrase_list(&names, commands[i]->name);
        terminal_line(stderr, "nas: unknown command '%s'; the commands are %s", argv[1],
                      names.text);
        return STATUS_BAD_INPUT;
    }
    if (argc > 2)
        return explain(argv[2]);
    help_overview(stdout);
    return STATUS_DONE;
}

int main(int argc, char **argv) {
    process_prepare();
    terminal_guard_output();
    int status = dispatch(argc, argv);
    return status == STATUS_DONE ? finish_output(false) : status;
}
