// The parts of the report, in its order. Each has a file of its name.
#pragma once

#include "cli/report/markup.h"
#include "cli/report/report_data.h"

// Says whether a finished run's model is fit to ship: its warnings, its scores and its size.
void decision_draw(Page *page, const ReportData *report);

// Lists the warnings alone, for a run that has not finished.
void decision_list_warnings(Page *page, const ReportData *report);

// Draws the confusion matrix, or for regression the predicted against the true values.
void mistakes_draw(Page *page, const ReportData *report);

// Lists each class's recall and precision, and plots both against its threshold.
void classes_draw(Page *page, const ReportData *report);

// Draws a derived network, from its input down to its output.
void network_draw(Page *page, const Arch *arch);

// Plots how the probabilities in each of a graph's ensembles moved. False if it was not searched.
bool choices_draw(Page *page, const ReportData *report, const GraphResult *entry);

// Plots every graph's score against its cost, and lists both in a table.
void graphs_draw(Page *page, const ReportData *report);

// Plots the losses and scores of every epoch.
void curves_draw(Page *page, const ReportData *report);
