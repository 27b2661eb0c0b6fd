#include "cli/report/page.h"

#include "cli/output/terminal.h"
#include "cli/report/sections.h"
#include "search/folder/hashes.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

extern const unsigned char embedded_style[];
extern const size_t embedded_style_size;

static void print_outcome(Page *page, const ReportData *report) {
    const cJSON *result = report->result, *cause = json_get(result, "error");
    page_print(page, "<h1>Search on %s</h1>\n<p>%d graph%s in %s, on %s.</p>\n",
               page_text(page, report->data.text), report->graph_count,
               report->graph_count == 1 ? "" : "s",
               terminal_duration(fmax(0, json_number(result, "seconds"))).text,
               page_text(page, json_text(json_get(result, "device"))));
    if (report->is_finished)
        decision_draw(page, report);
    else if (cause)
        page_print(page, "<p class='notice'>This run failed: %s</p>\n",
                   page_text(page, json_text(cause)));
    else
        page_print(page, "<p class='notice'>This run has not finished. If it was interrupted, "
                         "<code>nas resume</code> continues it.</p>\n");
    if (!report->is_finished)
        decision_list_warnings(page, report);
}

static const char *role_of(const ReportData *report, const GraphResult *entry) {
    if (entry->member < 0)
        return report->is_finished ? ", not in the model" : "";
    return entry->member > 0     ? ", which the model averages with the best"
           : report->is_finished ? ", the best"
                                 : ", the best so far";
}

// Prints a collapsible section for each featured graph. The first graph and the first searched one
// start open.
static void print_networks(Page *page, const ReportData *report) {
    bool has_shown_search = false;
    if (report->graph_count == 0 || report->graphs[0].member < 0)
        page_print(page, "<p>There is no best network to draw.</p>\n");
    for (int i = 0; i < report->graph_count; i++) {
        const GraphResult *entry = &report->graphs[i];
        if (!entry->is_featured)
            continue;
        bool is_searched = cJSON_GetArraySize(json_get(entry->json, "probabilities")) > 0;
        page_print(page, "<details%s><summary>Graph %d%s</summary><div class='beside'>\n",
                   i == 0 || (is_searched && !has_shown_search) ? " open=''" : "", entry->id,
                   role_of(report, entry));
        if (entry->member >= 0)
            network_draw(page, &report->best.archs[entry->member]);
        if (!choices_draw(page, report, entry))
            page_print(page, "<p>%s</p>\n",
                       entry->id == PLAIN_GRAPH
                           ? "This is the plain network, which is fixed: a search has to beat it."
                           : "It has no probabilities to show.");
        page_print(page, "</div></details>\n");
        has_shown_search |= is_searched;
    }
}

static void print_config(Page *page, char *text) {
    page_print(page, "<pre>");
    for (char *line; (line = strsep(&text, "\n")) && (text || line[0]);)
        page_print(page, "%s\n", page_text(page, line));
    page_print(page, "</pre>\n");
}

static void print_page(Page *page, ReportData *report) {
    page_print(page,
               "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>\n"
               "<meta name='viewport' content='width=device-width, initial-scale=1'/>\n"
               "<meta http-equiv='Content-Security-Policy' "
               "content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n"
               "<title>Search on %s</title>\n<style>\n%.*s</style></head><body>\n",
               page_text(page, report->data.text), (int)embedded_style_size, embedded_style);
    print_outcome(page, report);
    page_print(page, "<h2>%s</h2>\n", report->task->mistakes_title);
    mistakes_draw(page, report);
    classes_draw(page, report);
    page_print(page, "<h2>Networks</h2>\n");
    print_networks(page, report);
    page_print(page, "<h2>%s against cost</h2>\n",
               metrics[report->task->headline].is_share ? "Accuracy" : "Error");
    graphs_draw(page, report);
    page_print(page, "<h2>Learning curves</h2>\n");
    curves_draw(page, report);
    page_print(page, "<h2>Config</h2>\n");
    print_config(page, report->config.data);
    page_print(page, "</body></html>\n");
}

static bool write_page(const char *path, ReportData *report, Error *error) {
    Bytes html = {0};
    Page page = {open_memstream(&html.data, &html.size)};
    if (page.out)
        print_page(&page, report);
    pool_free(&page.pool);
    bool ok = ((page.out && fclose(page.out) == 0) ||
               FAIL(error, "not enough memory to write %s", path)) &&
              (text_equal(hash_of_file(path).text, hash_of_bytes(html).text) ||
               file_replace(path, html.data, html.size, error));
    free(html.data);
    return ok;
}

// `nas report` may run just as the search finishes. A lock makes the two take turns, so that the
// page ends up showing the later state.
PageStatus page_save(const Folder *folder, Interim interim, Error *error) {
    int turn = open(folder->checkpoints, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (turn >= 0)
        flock(turn, LOCK_EX);
    ReportData report;
    PageStatus status = !report_data_load(&report, folder, interim, error) ? PAGE_UNREADABLE
                        : write_page(folder->report, &report, error)       ? PAGE_SAVED
                                                                           : PAGE_UNWRITABLE;
    report_data_free(&report);
    if (turn >= 0)
        close(turn);
    return status;
}
