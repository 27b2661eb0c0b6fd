// The agenda is the work that a queue has been given and has not yet launched. Each item declares
// the memory that it reads and writes, and those declarations decide which items can share a
// launch. This is how ops are fused: no op knows its neighbours, and the result is the same to the
// bit however they are grouped.
#pragma once

#include "base/memory.h"
#include "gpu/tasks.h"

typedef struct Team Queue;

typedef struct {
    const void *memory; // NULL is ignored
    size_t bytes;
    // If it is not 0, the memory divides evenly among the cases, and each block keeps to its own
    // tile of that many bytes. The last tile of a case may be shorter.
    size_t tile_bytes;
    bool writes;
} Access;

// Launches a kernel of its own, or calls a library.
typedef void Launcher(const Queue *queue, const void *argument);

typedef struct {
    const char *name;
    Launcher *launcher; // NULL for a task
    TaskKind kind;
    Grid grid;
    const void *argument; // the task, or the launcher's
    size_t bytes;
    const Access *accesses; // with none, it may touch anything
    int access_count;

    // Set by agenda_arrange. Items of one wave are independent, unless they share a strand.
    int wave;
    int strand; // the index of one of its items
} Item;

// A zeroed Agenda is empty.
typedef struct {
    Item *items;
    int count;
    Pool pool;
} Agenda;

// Copies the item's argument and accesses.
void agenda_add(Agenda *agenda, Item item);

// Sorts the items into waves, which are launched one after another. Each item joins the earliest
// wave that its dependencies allow. If `fuses` is false, each item gets a wave of its own.
void agenda_arrange(Agenda *agenda, bool fuses);

// What a task takes of the table, in headers.
unsigned item_length(const Item *item);

void agenda_free(Agenda *agenda);
