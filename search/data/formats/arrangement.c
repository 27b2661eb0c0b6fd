#include "search/data/formats/arrangement.h"

#include "base/file.h"
#include "base/numbers.h"
#include "search/data/formats/file_list.h"
#include "search/data/formats/joined.h"
#include "search/data/table/table.h"

#include <limits.h>
#include <stdlib.h>

#define SIDE_FILES "@(" LABEL_FILES "|" SUBJECT_FILES ")"

const File *arrangement_typical_file(const Files *files) {
    const File *typical = NULL;
    for (const File *file = files->items; file < files->items + files->count; file++)
        if (!name_matches(basename(file->path), SIDE_FILES) &&
            (!typical || (file->depth && !typical->depth)))
            typical = file;
    return typical ?: files->items;
}

// Then a file that lies beside the subfolders is in no class.
static bool has_subfolders(const Files *files) {
    return files->are_in_one_folder && arrangement_typical_file(files)->depth > 0;
}

static bool is_in_part(const File *file) {
    return file->depth && name_matches(file->folder, PART_NAMES);
}

// Counts the folders that could be classes.
static int count_folders(const Files *files) {
    Labels names = {0};
    bool has_folders = has_subfolders(files);
    for (const File *file = files->items; file < files->items + files->count; file++)
        if (file->depth || !has_folders)
            labels_intern(&names, file->folder);
    int count = names.count;
    labels_free(&names);
    return count;
}

// Returns the one file of labels that lies in the files' folder or in the folder above, or NULL.
static const char *find_label_file(Files *files) {
    const char *path = arrangement_typical_file(files)->path;
    char *folder = path_folder(path), *above = text_format("%s/..", folder);
    const char *found =
        files_find_in(files, folder, LABEL_FILES) ?: files_find_in(files, above, LABEL_FILES);
    free(folder);
    free(above);
    return found;
}

static Labelling choose_labelling(Reader *reader, Glimpse typical) {
    Request *request = &reader->request;
    const ReadOptions *options = &request->options;
    bool obeys = !options->has_first_rules && !typical.has_given_label;
    if (request->label_paths.count)
        return LABELS_INSIDE;
    if (obeys && label_is(options, "file"))
        return LABELS_BY_FILE;
    if (typical.kind == CONTENT_IMAGE || (options->is_sound && typical.kind == CONTENT_RECORDING) ||
        (obeys && label_is(options, "folder")))
        return LABELS_BY_FOLDER;
    bool is_joined = options_join_files(options);
    if (options->has_first_rules || options->label.count || request->skips_labels ||
        (request->model ? !is_joined : typical.has_labels))
        return LABELS_INSIDE;
    if (!request->model && count_folders(&reader->files) > 1 && !reader->task->has_targets)
        return LABELS_BY_FOLDER;
    bool may_join = is_joined || (typical.kind == CONTENT_TABLE && reader->files.count > 1);
    const char *path = may_join ? find_label_file(&reader->files) : NULL;
    if (path) {
        request->label_paths = (Names){POOL_NEW(&reader->pool, const char *, 1), 1};
        request->label_paths.items[0] = path;
    }
    return typical.is_named_for_class ? LABELS_BY_FILE : LABELS_INSIDE;
}

static bool is_below_top(const File *file, const void *unused) {
    return file->depth > 0;
}

static bool is_no_side_file(const File *file, const void *unused) {
    return !name_matches(basename(file->path), SIDE_FILES);
}

static bool is_not(const File *file, const void *path) {
    return !text_equal(basename(file->path), basename((const char *)path)) ||
           !files_are_one(file->path, path);
}

static bool is_in_class(const File *file, const void *model) {
    return !is_in_part(file) ||
           (model && labels_find(&((const Preprocessing *)model)->classes, file->folder) >= 0);
}

// A folder named test may be a class beside one other, as in control and test. Beside two, or
// beside train, it is a part.
static bool leave_out_parts(Reader *reader, Error *error) {
    Files *files = &reader->files;
    const File *part = NULL;
    Labels classes = {0}, parts = {0};
    for (const File *file = files->items; file < files->items + files->count; file++) {
        bool is_class = is_in_class(file, reader->request.model);
        labels_intern(is_class ? &classes : &parts, file->folder);
        part = is_class || part ? part : file;
    }
    bool are_all_parts = classes.count == 0 && parts.count > 1,
         are_parts = part && classes.count > 1 && reader->labelling == LABELS_BY_FOLDER;
    char *names = text_join((const char *const *)parts.names, parts.count, " and ");
    if (are_all_parts)
        error_set(error, "%s: %s are parts, not classes; name them in data.train and data.test",
                  reader->request.paths.items[0], names);
    if (are_parts)
        warnings_add(
            &reader->warnings,
            "%s: %d files in %s are left out, since that names a part; for a part, name it in "
            "data.valid or data.test, and for a class, give the folders as a pattern ending in /*",
            reader->request.paths.items[0], files_keep(files, is_in_class, reader->request.model),
            names);
    free(names);
    labels_free(&classes);
    labels_free(&parts);
    return !are_all_parts;
}

// Warns if the files' names look like classes that are not taken, or like a class and a number.
static void warn_of_other_naming(Reader *reader, bool was_inferred) {
    const Files *files = &reader->files;
    Labels names = {0}, words = {0};
    for (const File *file = files->items; file < files->items + files->count; file++) {
        labels_intern(&names, file_class(file).text);
        labels_intern(&words, file_sensor(file, true).text);
    }
    if (reader->labelling == LABELS_BY_FILE && names.count == files->count && words.count > 1 &&
        2 * words.count <= names.count)
        warnings_add(&reader->warnings,
                     "each file is a class of its own, such as %s; to share a class, name them "
                     "like %s.1.csv",
                     names.names[0], words.names[0]);
    if (reader->labelling == LABELS_BY_FOLDER && was_inferred && names.count > 1 &&
        names.count == words.count && files->count == names.count * count_folders(files))
        warnings_add(&reader->warnings,
                     "the folders are taken for the classes, though each has the same files; if %s "
                     "is a class, set data.label: file",
                     names.names[0]);
    labels_free(&names);
    labels_free(&words);
}

bool arrangement_find_labels(Reader *reader, Glimpse typical, Error *error) {
    static const char *words[] = {
        [LABELS_INSIDE] = "none", [LABELS_BY_FOLDER] = "folder", [LABELS_BY_FILE] = "file"};
    Request *request = &reader->request;
    Files *files = &reader->files;
    bool was_listed = request->label_paths.count, was_inferred = !request->options.label.count;
    if (!file_list_apply(reader, typical, error))
        return false;
    if (reader->labelling == LABELS_BY_LIST) {
        request->options.label = (Names){&words[LABELS_INSIDE], 1};
        return true;
    }
    reader->labelling = choose_labelling(reader, typical);
    if (request->options.has_first_rules)
        return true;
    bool has_folders = has_subfolders(files);
    if ((request->label_paths.count || options_join_files(&request->options)) &&
        typical.kind == CONTENT_TABLE && is_no_side_file(arrangement_typical_file(files), NULL))
        files_keep(files, is_no_side_file, NULL);
    if (request->label_paths.count == 1 && files->count > 1)
        files_keep(files, is_not, request->label_paths.items[0]);
    bool are_classes = reader->labelling == LABELS_BY_FOLDER && !request->skips_labels;
    if (has_folders && typical.kind != CONTENT_IMAGE &&
        (are_classes || (request->label_paths.count && !was_listed)))
        files->passed_over += files_keep(files, is_below_top, NULL);
    if (reader->labelling == LABELS_INSIDE) {
        if (typical.kind == CONTENT_TABLE && !typical.has_label_name &&
            !request->options.label.count && !request->model && !request->label_paths.count &&
            count_folders(files) > 1)
            warnings_add(
                &reader->warnings,
                "%s: the label is taken from a column without a name such as label; if the "
                "folders are the classes, set data.label: folder",
                request->paths.items[0]);
        return true;
    }
    if (typical.kind != CONTENT_IMAGE || reader->labelling == LABELS_BY_FILE)
        reader->learnt.label = (Names){&words[reader->labelling], 1};
    request->options.label = (Names){&words[LABELS_INSIDE], 1};
    reader->label_hint = phrase_format(reader->labelling == LABELS_BY_FILE
                                           ? "begin each file's name with its class and a dot"
                                           : "put each class in a folder of its own");
    if (!request->model && typical.kind != CONTENT_IMAGE)
        warn_of_other_naming(reader, was_inferred);
    return request->skips_labels || leave_out_parts(reader, error);
}

// Returns the fewest groups that a class has.
static int fewest_groups(const Reader *reader) {
    Labels classes = {0}, groups = {0};
    int *counts = NEW(int, reader->files.count), fewest = reader->files.count;
    for (const File *file = reader->files.items; file < reader->files.items + reader->files.count;
         file++) {
        int k = labels_intern(&classes, reader->labelling == LABELS_BY_FILE ? file_class(file).text
                                                                            : file->folder);
        char *key = text_format("%d %s", k, file->group);
        int known = groups.count;
        counts[k] += labels_intern(&groups, key) == known;
        free(key);
    }
    for (int k = 0; k < classes.count; k++)
        fewest = MIN(fewest, counts[k]);
    free(counts);
    labels_free(&classes);
    labels_free(&groups);
    return fewest;
}

// Makes each file's group its folder, if that lies at least `depth` deep. Returns whether any does.
static bool group_by_folders(Files *files, int depth) {
    bool found = false;
    for (File *file = files->items; file < files->items + files->count; file++) {
        int length = (int)(basename(file->path) - file->path);
        found |= file->depth >= depth;
        file->group = file->depth >= depth
                          ? pool_adopt(&files->pool, text_format("%.*s", length, file->path))
                          : file->path;
    }
    return found;
}

// The files of a class may be its recordings, or hold its cases, one in each row.
static bool are_recordings(const Reader *reader, Glimpse typical) {
    const ReadOptions *options = &reader->request.options;
    if (typical.kind == CONTENT_CASES || typical.kind == CONTENT_IMAGE)
        return false;
    if (typical.kind == CONTENT_RECORDING || options->window || options->id)
        return true;
    if (typical.kind == CONTENT_ARRAY)
        return fewest_groups(reader) > 1;
    return !typical.is_one_row &&
           (size_t)typical.width != (options->shape.rank ? shape_count(options->shape) : 0) &&
           (typical.width <= FEW_CHANNELS || fewest_groups(reader) > 1);
}

static Arrangement choose_arrangement(Reader *reader, Glimpse typical) {
    bool may_join =
        typical.kind == CONTENT_TABLE && !option_is(reader->request.options.group, "file");
    if (reader->labelling != LABELS_INSIDE)
        return !are_recordings(reader, typical)                 ? FILES_HOLD_CASES
               : may_join && joined_are_sensors(&reader->files) ? FILES_ARE_SENSORS
                                                                : FILES_ARE_RECORDINGS;
    if (typical.kind == CONTENT_RECORDING && (typical.has_labels || reader->listed.count) &&
        !reader->request.options.window && reader->files.count > 1)
        return FILES_ARE_RECORDINGS;
    if (!may_join || !joined_share_labels(reader))
        return FILES_HOLD_CASES;
    return reader->request.options.window ? FILES_ARE_SENSORS : FILES_ARE_CHANNELS;
}

// Cases from one recording are much alike, so they stay on one side of each split.
static void choose_groups(Reader *reader) {
    ReadOptions *options = &reader->request.options;
    bool is_cut = options->window || options->id;
    bool by_folders = options->arrangement == FILES_ARE_SENSORS
                          ? is_cut
                          : group_by_folders(&reader->files, 2) && fewest_groups(reader) > 1;
    if (!by_folders && options->arrangement != FILES_ARE_SENSORS)
        group_by_folders(&reader->files, INT_MAX);
    if (!is_cut && !by_folders)
        return;
    if (reader->files.count <= MAX_GROUPS &&
        (reader->task->has_targets || fewest_groups(reader) > 1)) {
        options->group = reader->learnt.group = "file";
        reader_decide(reader, "each %s is a group", by_folders ? "recording's folder" : "file");
    } else if (options->window) {
        reader->has_stretches = true;
        reader_decide(
            reader,
            "%s, so stretches of the files are set aside, and the score may flatter the model",
            reader->files.count > MAX_GROUPS ? "the files are too many to be groups"
                                             : "a class has only one file");
    }
}

// The groups of a model's pictures or sound came from a list, which new files need not have.
static bool lacks_listed_groups(const Reader *reader, Glimpse typical) {
    const Request *request = &reader->request;
    return request->model && (typical.kind == CONTENT_IMAGE || request->options.is_sound) &&
           !option_is(request->options.group, "file") && !reader->files.items[0].listed_group;
}

void arrangement_find(Reader *reader, Glimpse typical) {
    ReadOptions *options = &reader->request.options;
    if (options->has_first_rules)
        return;
    if (!reader->request.model)
        options->arrangement = reader->learnt.arrangement = choose_arrangement(reader, typical);
    if (options->arrangement == FILES_ARE_SENSORS) {
        joined_keep_sensors(reader);
        group_by_folders(&reader->files, 0);
    }
    if (!reader->request.model && !options->group && reader->labelling != LABELS_INSIDE &&
        options->arrangement != FILES_HOLD_CASES)
        choose_groups(reader);
    else if (option_is(options->group, "none") || lacks_listed_groups(reader, typical))
        options->group = NULL;
}
