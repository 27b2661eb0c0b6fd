#include "cli/report/dot.h"

#include "base/numbers.h"
#include "cli/report/drawing.h"
#include "cli/report/markup.h"
#include "search/model/best.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_LABELS = 10, LONGEST_LABEL = 24 };

#define TABLE "<table border=\"0\" cellborder=\"0\" cellspacing=\"1\" cellpadding=\"3\">"

// Names the node of a cell's output. Cell ids hold only letters, digits, _ and -, so they need no
// escaping.
static Phrase tensor_node(const Arch *arch, int graph, int from) {
    return from == FROM_INPUT ? (Phrase){"input"}
                              : phrase_format("\"%d.%s\"", graph, arch->cells[from].id);
}

static void print_step(FILE *out, Kind kind, const char *name) {
    fprintf(out, "<tr><td bgcolor=\"%s\" width=\"56\">%s</td></tr>", drawing_colour(kind), name);
}

static void print_chain(FILE *out, const Arch *arch, int graph, int cell, int side) {
    const Chain *chain = &arch->cells[cell].chains[side];
    Phrase from = tensor_node(arch, graph, chain->from), to = tensor_node(arch, graph, cell);
    if (chain->count == 0) {
        fprintf(out, "  %s -> %s;\n", from.text, to.text);
        return;
    }
    Phrase own = phrase_format("\"%d.%s.%s\"", graph, arch->cells[cell].id, side_names[side]);
    fprintf(out, "  %s [shape=plain, label=<" TABLE, own.text);
    for (const Ensemble *step = chain->steps; step < chain->steps + chain->count; step++)
        print_step(out, step->kind, candidate_name(step->candidates[0]).text);
    fprintf(out, "</table>>];\n  %s -> %s -> %s;\n", from.text, own.text, to.text);
}

static void print_network(FILE *out, const Arch *arch, int graph) {
    fprintf(out, "\n  // graph %d\n", graph);
    for (int i = 0; i < arch->cell_count; i++) {
        const Cell *cell = &arch->cells[i];
        fprintf(out, "  %s [label=\"%s\\n%s\"];\n", tensor_node(arch, graph, i).text,
                drawing_phrase_cell(cell).text, drawing_phrase_shape(cell->shape).text);
        for (int side = 0; side < cell_sides(cell); side++)
            print_chain(out, arch, graph, i, side);
    }
    fprintf(out, "  head%d [shape=plain, label=<" TABLE, graph);
    print_step(out, KIND_HEAD, candidate_name(arch->head.candidates[0]).text);
    print_step(out, KIND_HEAD, "linear");
    fprintf(out, "</table>>];\n  %s -> head%d -> output;\n",
            tensor_node(arch, graph, arch->cell_count - 1).text, graph);
}

// Graphviz replaces \N, \G and the like even in an HTML label, so backslashes are doubled.
static void print_label(FILE *out, const char *label) {
    char *escaped = markup_escape(label, LONGEST_LABEL);
    for (const char *c = escaped; *c; c++)
        fprintf(out, "%s%c", *c == '\\' ? "\\" : "", *c);
    free(escaped);
}

static void print_output(FILE *out, const Best *best) {
    int count = best->archs[0].outputs;
    fprintf(out, "\n  output [label=<%s%s<font point-size=\"9\">",
            best->count > 1 ? "average<br/>" : "", drawing_phrase_outputs(&best->archs[0]).text);
    for (int i = 0; i < MIN(count, MAX_LABELS); i++) {
        fputs(i % 2 ? ", " : "<br/>", out);
        print_label(out, json_text(cJSON_GetArrayItem(best->outputs, i)));
    }
    fprintf(out, "%s</font>>];\n", count > MAX_LABELS ? "<br/>…" : " ");
}

bool dot_from_json(Bytes best_json, Bytes *dot, Error *error) {
    Best best;
    bool ok = best_parse(&best, best_json, error);
    FILE *out = ok ? open_memstream(&dot->data, &dot->size) : NULL;
    if (out) {
        fprintf(out,
                "digraph network {\n"
                "  graph [ranksep=0.25, nodesep=0.25];\n"
                "  node [shape=box, style=rounded, color=\"#7b8494\", margin=\"0.08,0.05\",\n"
                "        fontname=\"Helvetica\", fontsize=11];\n"
                "  edge [color=\"#7b8494\", arrowsize=0.6];\n"
                "  input [label=\"input\\n%s\"];\n",
                drawing_phrase_shape(best.archs[0].input).text);
        for (int i = 0; i < best.count; i++)
            print_network(out, &best.archs[i], best.graphs[i]);
        print_output(out, &best);
        fputs("}\n", out);
    }
    best_free(&best);
    return ok && ((out && fclose(out) == 0) || FAIL(error, "not enough memory for the drawing"));
}
