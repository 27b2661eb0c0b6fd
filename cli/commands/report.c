// nas report
#include "cli/commands/chosen.h"
#include "cli/output/terminal.h"
#include "cli/report/page.h"
#include "search/run/outcome.h"

// The data is needed only to draw and score an unfinished run's network, so the rest of the report
// is written even if the data cannot be read.
static int write_report(const Folder *folder, const Arguments *arguments) {
    Error error;
    if (!folder_check_run(folder, &error) || !hashes_check_config(folder, &error))
        return command_fail(STATUS_BAD_INPUT, &error);
    Chosen chosen = {folder, arguments};
    if (outcome_status(folder, &error) != RUN_FINISHED && !chosen_read(&chosen, NEED_SCORE, &error))
        terminal_line(stderr, "nas: the report will show no network: %s", error.message);
    PageStatus status = page_save(folder, (Interim){chosen.json, chosen.valid}, &error);
    chosen_clear(&chosen);
    if (status != PAGE_SAVED)
        return command_fail(status == PAGE_UNWRITABLE ? STATUS_FAILED : STATUS_BAD_INPUT, &error);
    terminal_line(stdout, "%s", folder->report);
    return STATUS_DONE;
}

static int report(const Arguments *arguments) {
    Folder folder = folder_at(arguments->operand);
    int status = write_report(&folder, arguments);
    folder_free(&folder);
    return status;
}

const Command command_report = {
    .name = "report",
    .operand = "DIR",
    .summary = "Write a run's report.html again, also if it has not finished",
    .details =
        "The page needs no network. A run that finishes writes it by itself. To draw and score the "
        "best\n"
        "network of an unfinished run, also a live one, this reads its data again.\n\n"
        "Example: nas report runs/ecg\n",
    .options = TAKES(OPTION_SET),
    .run = report,
    .prints_only_summary = true,
};
