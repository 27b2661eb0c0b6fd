// Two items conflict if one writes what the other reads or writes. The later one then needs a later
// wave, unless each of its blocks depends only on the same block of the earlier one. In that case a
// barrier within the block is enough, and the two share a strand.
#include "gpu/agenda.h"

#include "base/numbers.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// One access of one item.
typedef struct {
    int item;
    const Access *access; // NULL for none
} Use;

// The memory from one boundary of any access to the next.
typedef struct {
    uintptr_t start;
    Use writer;   // the latest
    Use *readers; // since then
    int reader_count;
} Segment;

typedef struct {
    Item *items;
    Segment *segments; // sorted; the last only marks the end
    int segment_count;
    unsigned *lengths; // of the strands, by their leading item

    int wave;      // the earliest that the item in hand can have
    int *partners; // the items that it could follow within a strand
    int partner_count;
} Arranger;

static void *keep(Agenda *agenda, const void *data, size_t bytes) {
    return memcpy(POOL_NEW(&agenda->pool, char, bytes), data, bytes);
}

void agenda_add(Agenda *agenda, Item item) {
    static const Access everything = {.memory = "", .bytes = SIZE_MAX, .writes = true};
    item.argument = keep(agenda, item.argument, item.bytes);
    item.accesses = item.access_count
                        ? keep(agenda, item.accesses, item.access_count * sizeof(Access))
                        : &everything;
    item.access_count = MAX(item.access_count, 1);
    APPEND(agenda->items, agenda->count, item);
}

unsigned item_length(const Item *item) {
    return 1 + divide_up((int)item->bytes, sizeof(TaskHeader));
}

static uintptr_t start_of(const Access *access) {
    return access->bytes == SIZE_MAX ? 0 : (uintptr_t)access->memory;
}

static uintptr_t end_of(const Access *access) {
    return start_of(access) + (access->memory ? access->bytes : 0);
}

static int compare_starts(const void *left, const void *right) {
    uintptr_t a = ((const Segment *)left)->start, b = ((const Segment *)right)->start;
    return (a > b) - (a < b);
}

static void cut_segments(Arranger *arranger, int item_count) {
    int count = 0;
    for (int i = 0; i < item_count; i++)
        count += 2 * arranger->items[i].access_count;
    Segment *segments = arranger->segments = NEW(Segment, count), *next = segments;
    for (const Item *item = arranger->items; item < arranger->items + item_count; item++)
        for (int i = 0; i < item->access_count; i++) {
            next++->start = start_of(&item->accesses[i]);
            next++->start = end_of(&item->accesses[i]);
        }
    qsort(segments, count, sizeof(Segment), compare_starts);
    for (int i = 0; i < count; i++)
        if (i == 0 || segments[i].start != segments[i - 1].start)
            segments[arranger->segment_count++].start = segments[i].start;
}

static Segment *first_segment(const Arranger *arranger, const Access *access) {
    return bsearch(&(Segment){.start = start_of(access)}, arranger->segments,
                   arranger->segment_count, sizeof(Segment), compare_starts);
}

static bool stays_within_blocks(const Arranger *arranger, Use earlier, Use later) {
    const Item *a = &arranger->items[earlier.item], *b = &arranger->items[later.item];
    if (a->launcher || b->launcher || a->grid.cases != b->grid.cases ||
        a->grid.tiles != b->grid.tiles)
        return false;
    const Access *x = earlier.access, *y = later.access;
    return a->grid.cases * a->grid.tiles == 1 || (x->tile_bytes && x->tile_bytes == y->tile_bytes &&
                                                  x->memory == y->memory && x->bytes == y->bytes);
}

static void note_conflict(Arranger *arranger, Use earlier, Use later) {
    if (!earlier.access)
        return;
    bool can_follow = stays_within_blocks(arranger, earlier, later);
    arranger->wave = MAX(arranger->wave, arranger->items[earlier.item].wave + !can_follow);
    if (can_follow)
        APPEND(arranger->partners, arranger->partner_count, earlier.item);
}

static void find_conflicts(Arranger *arranger, Use use) {
    for (const Segment *segment = first_segment(arranger, use.access);
         segment->start < end_of(use.access); segment++) {
        note_conflict(arranger, segment->writer, use);
        for (int i = 0; use.access->writes && i < segment->reader_count; i++)
            note_conflict(arranger, segment->readers[i], use);
    }
}

static void note_use(Arranger *arranger, Use use) {
    for (Segment *segment = first_segment(arranger, use.access);
         segment->start < end_of(use.access); segment++) {
        if (use.access->writes) {
            free(segment->readers);
            *segment = (Segment){.start = segment->start, .writer = use};
        } else {
            APPEND(segment->readers, segment->reader_count, use);
        }
    }
}

static int leader_of(const Item *items, int item) {
    while (items[item].strand != item)
        item = items[item].strand;
    return item;
}

// Many small items may wait for the same one, as every softmax does for the logits' update. In a
// strand of one block they would run one after another. So an item joins such a strand only if it
// depends on the strand's last item, and otherwise waits for the next wave.
static bool would_crowd(const Arranger *arranger, const Item *item) {
    bool follows_an_end = false, follows_any = false;
    for (int i = 0; i < arranger->partner_count; i++) {
        const Item *partner = &arranger->items[arranger->partners[i]];
        follows_any |= partner->wave == arranger->wave;
        follows_an_end |=
            partner->wave == arranger->wave && partner->strand == arranger->partners[i];
    }
    return item->grid.cases * item->grid.tiles == 1 && follows_any && !follows_an_end;
}

// Merges the strands that an item depends on in its wave into one, and adds the item to it. If that
// strand would be too long, the item starts a new one in the next wave.
static void join_strands(Arranger *arranger, int index) {
    Item *items = arranger->items;
    bool crowds = would_crowd(arranger, &items[index]);
    unsigned length = arranger->lengths[index] = item_length(&items[index]);
    int count = 0, *leaders = arranger->partners;
    for (int i = 0; i < arranger->partner_count; i++) {
        int leader = leader_of(items, arranger->partners[i]), known = 0;
        while (known < count && leaders[known] != leader)
            known++;
        if (known == count && items[leader].wave == arranger->wave) {
            leaders[count++] = leader;
            length += arranger->lengths[leader];
        }
    }
    bool fits = !crowds && length * sizeof(TaskHeader) <= MAX_STRAND_BYTES;
    items[index].wave = arranger->wave + !fits;
    for (int i = 0; fits && i < count; i++) {
        items[leaders[i]].strand = index;
        arranger->lengths[index] = length;
    }
}

static void place(Arranger *arranger, int index) {
    const Item *item = &arranger->items[index];
    arranger->wave = arranger->partner_count = 0;
    arranger->partners = NULL;
    for (int i = 0; i < item->access_count; i++)
        find_conflicts(arranger, (Use){index, &item->accesses[i]});
    join_strands(arranger, index);
    free(arranger->partners);
    // Writes come first, since they make a segment forget its readers.
    for (int writes = 1; writes >= 0; writes--)
        for (int i = 0; i < item->access_count; i++)
            if (item->accesses[i].writes == writes)
                note_use(arranger, (Use){index, &item->accesses[i]});
}

void agenda_arrange(Agenda *agenda, bool fuses) {
    for (int i = 0; i < agenda->count; i++)
        agenda->items[i].wave = agenda->items[i].strand = i;
    if (!fuses)
        return;
    Arranger arranger = {.items = agenda->items, .lengths = NEW(unsigned, agenda->count)};
    cut_segments(&arranger, agenda->count);
    for (int i = 0; i < agenda->count; i++)
        place(&arranger, i);
    for (int i = agenda->count - 1; i >= 0; i--)
        agenda->items[i].strand = leader_of(agenda->items, i);
    for (int i = 0; i < arranger.segment_count; i++)
        free(arranger.segments[i].readers);
    free(arranger.segments);
    free(arranger.lengths);
}

void agenda_free(Agenda *agenda) {
    free(agenda->items);
    pool_free(&agenda->pool);
    *agenda = (Agenda){0};
}
