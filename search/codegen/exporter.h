// What the writer of an export format is given, and what it hands back. The table of formats is in
// cli/commands/export.c, where a format's row says which of these fields it needs.
#pragma once

#include "search/codegen/trained.h"

typedef struct {
    Bytes *json, *onnx;  // the contents of best.json and best.onnx, which a writer may take over
    Trained *trained;    // the model and its graphs
    const Store *stores; // each network's weights from before folding
    const char *prefix;  // the value of --prefix, or NULL
    const char *path;    // the value of -o, or NULL
} ExportSource;

typedef struct {
    Phrase path; // within the folder
    Bytes bytes;
} ExportMember;

// The caller releases all of it, also after a failure.
typedef struct {
    Bytes main;
    Bytes weights;         // for a format that keeps them in a second file
    ExportMember *members; // for a format that writes a folder, in place of `main`
    int member_count;
} ExportFiles;
