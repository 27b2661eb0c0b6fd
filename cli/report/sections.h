// The parts of the report, in its order. Each has a file of its name.
#pragma once

#include "cli/report/markup.h"
#include "cli/report/report_data.h"

// Draws a derived network, from its input down to its output.
void network_draw(Page *page, const Arch *arch);

// Plots how the probabilities in each of a graph's ensembles moved. False if it was not searched.
bool choices_draw(Page *page, const ReportData *report, const GraphResult *entry);

// Draws the confusion matrix, or for regression the predicted against the true values.
void mistakes_draw(Page *page, const ReportData *report);

// Plots every graph's score against its cost, and lists both in a table.
void graphs_draw(Page *page, const ReportData *report);

// Plots the losses and scores of every epoch.
void curves_draw(Page *page, const ReportData *report);
