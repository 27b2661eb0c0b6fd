#include "gpu/schedule.h"

#include "gpu/heap.h"
#include "gpu/kernels.h"
#include "gpu/transfer.h"

#include <stdlib.h>

typedef struct {
    Item item;
    int index, strand_size;
} Entry;

// Within a wave, the strands with the most tasks get the card's first free blocks.
static int compare_entries(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    return a->item.wave - b->item.wave               ?:
           !b->item.launcher - !a->item.launcher ?:
           b->strand_size - a->strand_size       ?:
           a->item.strand - b->item.strand       ?: a->index - b->index;
}

static void sort_items(Agenda *agenda) {
    Entry *entries = NEW(Entry, agenda->count);
    int *sizes = NEW(int, agenda->count);
    for (int i = 0; i < agenda->count; i++)
        sizes[agenda->items[i].strand]++;
    for (int i = 0; i < agenda->count; i++)
        entries[i] = (Entry){agenda->items[i], i, sizes[agenda->items[i].strand]};
    qsort(entries, agenda->count, sizeof(Entry), compare_entries);
    for (int i = 0; i < agenda->count; i++)
        agenda->items[i] = entries[i].item;
    free(sizes);
    free(entries);
}

// The items come in their sorted order. `start` is the item's place in the table.
static void add_to_stages(Schedule *schedule, const Item *item, unsigned start) {
    Stage *stage = schedule->count ? &schedule->stages[schedule->count - 1] : NULL;
    bool starts_strand = !stage || item->strand != item[-1].strand;
    if (!stage || item->launcher || item->wave != item[-1].wave ||
        (starts_strand && stage->launch.count == MAX_STRANDS)) {
        APPEND(schedule->stages, schedule->count,
               ((Stage){.items = item, .launch = {.table = schedule->table}}));
        stage = &schedule->stages[schedule->count - 1];
    }
    stage->count++;
    if (item->launcher)
        return;
    Launch *launch = &stage->launch;
    if (starts_strand) {
        launch->strands[launch->count++] =
            (Strand){.first_block = launch->blocks, .tiles = item->grid.tiles, .start = start};
        launch->blocks += item->grid.cases * item->grid.tiles;
    }
    launch->strands[launch->count - 1].length += item_length(item);
}

Schedule schedule_create(Queue *queue) {
    Schedule schedule = {.agenda = queue->agenda};
    Agenda *agenda = &schedule.agenda;
    queue->agenda = (Agenda){0};
    if (agenda->count == 0)
        return schedule;
    agenda_arrange(agenda, !queue->card->options.unfused);
    sort_items(agenda);
    for (int i = 0; i < agenda->count; i++)
        schedule.length += agenda->items[i].launcher ? 0 : item_length(&agenda->items[i]);
    schedule.table = heap_require(queue, schedule.length * sizeof(TaskHeader));
    if (!schedule.table)
        return schedule;

    TaskHeader *table = NEW(TaskHeader, schedule.length), *next = table;
    for (const Item *item = agenda->items; item < agenda->items + agenda->count; item++) {
        add_to_stages(&schedule, item, (unsigned)(next - table));
        if (item->launcher)
            continue;
        *next = (TaskHeader){item->kind, item_length(item)};
        memcpy(next + 1, item->argument, item->bytes);
        next += next->length;
    }
    transfer_upload(queue, schedule.table, table, schedule.length * sizeof(TaskHeader));
    free(table);
    return schedule;
}

static void launch_stage(const Stage *stage, const Queue *queue) {
    if (stage->items->launcher)
        stage->items->launcher(queue, stage->items->argument);
    else
        gpu_launch_strands(queue, &stage->launch);
}

void schedule_launch(const Schedule *schedule, const Queue *queue) {
    for (int i = 0; i < schedule->count && !queue->failed; i++)
        launch_stage(&schedule->stages[i], queue);
}

// In microseconds.
static float time_stage(Stage stage, const Queue *queue) {
    cudaEvent_t before = NULL, after = NULL;
    float milliseconds = 0;
    stage.launch.is_timed = true;
    if (CUDA(queue, cudaEventCreateWithFlags, &before, cudaEventDefault) &&
        CUDA(queue, cudaEventCreateWithFlags, &after, cudaEventDefault)) {
        CUDA(queue, cudaEventRecord, before, queue->stream);
        launch_stage(&stage, queue);
        CUDA(queue, cudaEventRecord, after, queue->stream);
        CUDA(queue, cudaEventSynchronize, after);
        CUDA(queue, cudaEventElapsedTime, &milliseconds, before, after);
    }
    cudaEventDestroy(before);
    cudaEventDestroy(after);
    return 1000 * milliseconds;
}

void schedule_profile(const Schedule *schedule, Queue *queue) {
    float *times = NEW(float, schedule->count);
    pthread_mutex_lock(&card_lock);
    for (int i = 0; i < schedule->count; i++)
        times[i] = time_stage(schedule->stages[i], queue);
    pthread_mutex_unlock(&card_lock);
    TaskHeader *table = NEW(TaskHeader, schedule->length), *next = table;
    transfer_download(queue, table, schedule->table, schedule->length * sizeof(TaskHeader));
    for (int i = 0; i < schedule->count && !queue->failed; i++) {
        const Stage *stage = &schedule->stages[i];
        for (const Item *item = stage->items; item < stage->items + stage->count; item++) {
            Timing timing = {.name = item->name,
                             .launch = i,
                             .strand = item->strand,
                             .blocks = item->grid.cases * item->grid.tiles,
                             .microseconds = times[i]};
            if (!item->launcher) {
                timing.cycles = next->cycles;
                next += next->length;
            }
            queue->card->options.observe(&timing);
        }
    }
    free(table);
    free(times);
}

void schedule_free(Schedule *schedule, Queue *queue) {
    if (schedule->table)
        heap_give_back(queue, schedule->table);
    free(schedule->stages);
    agenda_free(&schedule->agenda);
}
