// The parts of the report, in its order. Each has a file of its name.
#pragma once

#include "cli/report/markup.h"
#include "cli/report/report_data.h"

// A derived network, from its input down to its output.
void network_draw(Page *page, const Arch *arch);

// How the probabilities of each of a graph's ensembles moved. False if it was not searched.
bool choices_draw(Page *page, const ReportData *report, const GraphResult *entry);

// The confusion matrix, or predicted against true.
void mistakes_draw(Page *page, const ReportData *report);

// Every graph's score against its cost, and as a table.
void graphs_draw(Page *page, const ReportData *report);

// The losses and scores of every epoch.
void curves_draw(Page *page, const ReportData *report);
