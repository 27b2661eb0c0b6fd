// nas eval
#include "cli/commands/scoring.h"
#include "cli/output/terminal.h"
#include "search/model/scorecard.h"

#include <math.h>
#include <stdlib.h>

static bool on_prediction(void *card, const Reader *reader, const Prediction *prediction,
                          Error *error) {
    if (prediction->has_label && prediction->outputs) // only rows of a log can lack either
        scorecard_add(card, reader, prediction->outputs, prediction->truth, prediction->group,
                      prediction->recording);
    return true;
}

static bool report(const Scoring *scoring, Scorecard *card, Error *error) {
    const Reader *reader = &scoring->reader;
    Tally all = card->all;
    if (all.count == 0)
        return FAIL(error, "%s: no row has both a %s and a prediction", reader->files.items[0].path,
                    reader->task->label_noun);
    if (all.known == 0)
        return FAIL(error,
                    "%s: none of its labels, such as %s, is a class of the model, such as %s",
                    reader->files.items[0].path, reader->labels.names[0],
                    scoring->model.preprocessing.classes.names[0]);
    if (all.known < all.count)
        terminal_line(stderr,
                      "nas: %d of the cases have a label that the model lacks, such as '%s', and "
                      "count as wrong",
                      all.count - all.known,
                      labels_first_unknown(&reader->labels, &scoring->model.preprocessing.classes));
    Score score = tally_score(&all);
    if (!isfinite(score.loss))
        terminal_line(stderr, "nas: the loss is not finite, so the score is unsound; look for "
                              "values far beyond those of the training data");
    cJSON *json = score_to_json(score);
    scorecard_write_details(card, json);
    char *text = cJSON_PrintUnformatted(json);
    puts(text);
    free(text);
    cJSON_Delete(json);
    return true;
}

static int eval(const Arguments *arguments) {
    Error error;
    Scoring scoring;
    bool ok = scoring_open(&scoring, arguments, &error);
    Scorecard card = {0};
    if (ok)
        card = scorecard_create(&scoring.model.preprocessing, scoring.thresholds);
    ok = ok && scoring_run(&scoring, arguments, on_prediction, &card, &error) &&
         report(&scoring, &card, &error);
    scorecard_free(&card);
    scoring_free(&scoring);
    return ok ? STATUS_DONE : command_fail(STATUS_BAD_INPUT, &error);
}

const Command command_eval = {
    .name = "eval",
    .operand = "MODEL DATA...",
    .summary = "Score a model on labelled data, and print one line of JSON",
    .details =
        "MODEL is a run folder or its .onnx. DATA is read as the training data was; of an archive, "
        "the\n"
        "test arrays. The fields are those of a score in result.json. With --per-step, each\n"
        "labelled row of a log counts as a case.\n\n"
        "Example: nas eval runs/ecg ecg_TEST.tsv\n",
    .options = TAKES(OPTION_LABELS) | SCORING_OPTIONS,
    .run = eval,
};
