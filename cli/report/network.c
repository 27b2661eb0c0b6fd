// Draws a network as SVG. Cells go down the middle, each with its two chains above it. If a chain
// reads a cell before the previous one, that edge runs down a vertical lane on the chain's side.
#include "base/numbers.h"
#include "cli/report/drawing.h"
#include "cli/report/sections.h"

#include <string.h>

// In pixels. x is measured from the middle.
enum { STEP_WIDTH = 100, STEP_HEIGHT = 20, COLUMN = 64, TENSOR_HEIGHT = 24, GAP = 24, LANE = 10 };

// Tensors are numbered from the input, so cell i is tensor i + 1.
typedef struct {
    int y[MAX_CELLS + 1];          // the top of each tensor's box
    int half_width[MAX_CELLS + 1]; // half the width of each tensor's box
    int lanes[2][MAX_CELLS + 1];   // each tensor's lane on each side, from 1; 0 for none
    int inner, extent;             // x of lane 0, and of the drawing's edge
} Diagram;

static int half_width_of(const char *name, Shape shape) {
    return 18 + 7 * (text_width(name) + (int)strlen(drawing_phrase_shape(shape).text)) / 2;
}

static void assign_lanes(Diagram *diagram, const Arch *arch, int side) {
    int busy_until[MAX_CELLS + 2] = {0};
    for (int tensor = 0; tensor < arch->cell_count; tensor++) {
        int last_reader = 0, lane = 1;
        for (int cell = tensor + 1; cell < arch->cell_count; cell++)
            last_reader = arch->cells[cell].chains[side].from + 1 == tensor ? cell : last_reader;
        if (!last_reader)
            continue;
        while (busy_until[lane] > tensor)
            lane++;
        busy_until[lane] = last_reader + 1;
        diagram->lanes[side][tensor] = lane;
        diagram->extent = MAX(diagram->extent, diagram->inner + (lane + 1) * LANE);
    }
}

static void lay_out(Diagram *diagram, const Arch *arch) {
    *diagram = (Diagram){.y = {2}, .half_width = {half_width_of("input", arch->input)}};
    diagram->inner = MAX(COLUMN + STEP_WIDTH / 2, diagram->half_width[0]);
    for (int i = 0; i < arch->cell_count; i++) {
        const Cell *cell = &arch->cells[i];
        int steps = MAX(cell->chains[0].count, cell->chains[1].count);
        diagram->y[i + 1] = diagram->y[i] + TENSOR_HEIGHT + 2 * GAP + steps * STEP_HEIGHT;
        diagram->half_width[i + 1] = 6 + half_width_of(cell->id, cell->shape);
        diagram->inner = MAX(diagram->inner, diagram->half_width[i + 1]);
    }
    diagram->extent = diagram->inner + LANE;
    for (int side = 0; side < 2; side++)
        assign_lanes(diagram, arch, side);
}

static void draw_tensor(Page *page, int y, int half_width, const char *name, const char *shape) {
    page_print(page,
               "<rect class='tensor' x='%d' y='%d' width='%d' height='%d' rx='12'/>"
               "<text class='middle' y='%d'><tspan class='strong'>%s</tspan> %s</text>\n",
               -half_width, y, 2 * half_width, TENSOR_HEIGHT, y + 16, page_text(page, name), shape);
}

static void draw_step(Page *page, int x, int y, Kind kind, const char *name) {
    page_print(page,
               "<rect x='%d' y='%d' width='%d' height='%d' rx='3' fill='%s'/>"
               "<text class='middle' x='%d' y='%d'>%s</text>\n",
               x - STEP_WIDTH / 2, y, STEP_WIDTH, STEP_HEIGHT - 1, drawing_colour(kind), x, y + 14,
               name);
}

// An edge that leaves downward and arrives from above, at `y`.
static void draw_edge(Page *page, int from_x, int from_y, int x, int y, bool has_tip) {
    int bend = MAX(from_y, y - GAP), end = y - 5;
    page_print(page, "<path class='edge' d='M%d %dV%dC%d %d %d %d %d %dV%d'/>", from_x, from_y,
               bend, from_x, (bend + end) / 2, x, (bend + end) / 2, x, end, y);
    if (has_tip)
        page_print(page, "<path class='tip' d='M%d %dl-3.5-6h7z'/>", x, y);
}

static void draw_chain(Page *page, const Diagram *diagram, const Arch *arch, int cell, int side) {
    const Chain *chain = &arch->cells[cell].chains[side];
    int sign = side ? 1 : -1, source = chain->from + 1;
    int inward = arch->cells[cell].is_single ? 0 : sign, x = inward * COLUMN;
    int top = diagram->y[cell] + TENSOR_HEIGHT + GAP;
    if (source == cell) {
        draw_edge(page, inward * 16, top - GAP, x, top, chain->count);
    } else {
        int lane = sign * (diagram->inner + LANE * diagram->lanes[side][source]);
        page_print(page, "<path class='edge' d='M%d %dH%dV%dH%d'/>",
                   sign * diagram->half_width[source], diagram->y[source] + TENSOR_HEIGHT / 2, lane,
                   top - GAP / 2, x);
        draw_edge(page, x, top - GAP / 2, x, top, chain->count);
    }
    for (int i = 0; i < chain->count; i++)
        draw_step(page, x, top + i * STEP_HEIGHT, chain->steps[i].kind,
                  candidate_name(chain->steps[i].candidates[0]).text);
    draw_edge(page, x, top + chain->count * STEP_HEIGHT, inward * 16, diagram->y[cell + 1], true);
}

void network_draw(Page *page, const Arch *arch) {
    Diagram diagram;
    lay_out(&diagram, arch);
    int head = diagram.y[arch->cell_count] + TENSOR_HEIGHT + GAP;
    int output = head + 2 * STEP_HEIGHT + GAP;
    page_print(page, "<svg class='network' viewBox='%d 0 %d %d' width='%d'>\n", -diagram.extent,
               2 * diagram.extent, output + TENSOR_HEIGHT + 2, 2 * diagram.extent);
    draw_tensor(page, diagram.y[0], diagram.half_width[0], "input",
                drawing_phrase_shape(arch->input).text);
    for (int i = 0; i < arch->cell_count; i++) {
        const Cell *cell = &arch->cells[i];
        for (int side = 0; side < cell_sides(cell); side++)
            draw_chain(page, &diagram, arch, i, side);
        draw_tensor(page, diagram.y[i + 1], diagram.half_width[i + 1],
                    drawing_phrase_cell(cell).text, drawing_phrase_shape(cell->shape).text);
    }
    draw_edge(page, 0, head - GAP, 0, head, true);
    draw_step(page, 0, head, KIND_HEAD, candidate_name(arch->head.candidates[0]).text);
    draw_step(page, 0, head + STEP_HEIGHT, KIND_HEAD, "linear");
    draw_edge(page, 0, output - GAP, 0, output, true);
    draw_tensor(page, output, 76, "output", drawing_phrase_outputs(arch).text);
    page_print(page, "</svg>\n");
}
