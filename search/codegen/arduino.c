#include "search/codegen/arduino.h"

#include "base/numbers.h"
#include "search/codegen/c_entries.h"
#include "search/codegen/c_file.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

extern const unsigned char embedded_sketch[];

#define PROPERTIES "library.properties"
#define SIGNATURE "sentence=A neural network, found and trained by nas.\n"

enum { MAX_NAME = 63, MAX_PROPERTIES_BYTES = 1 << 16 };

static Phrase name_of(const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    char *trimmed = text_format("%.*s", (int)length, path), *whole = path_resolve(trimmed);
    Phrase name = phrase_format("%s", basename(whole));
    free(trimmed);
    free(whole);
    return name;
}

// The name serves the folder and the library, so it must follow the specification's rules for both.
static bool is_library_name(const char *name) {
    bool ok = isalnum((unsigned char)name[0]) && strlen(name) <= MAX_NAME, has_letter = false;
    for (const char *c = name; *c; c++) {
        ok &= listing_is_in_word(*c) || *c == '.' || *c == '-';
        has_letter |= isalpha((unsigned char)*c) != 0;
    }
    return ok && has_letter;
}

static bool is_empty(const char *path) {
    DIR *entries = opendir(path);
    if (!entries)
        return false;
    const struct dirent *entry = readdir(entries);
    while (entry && entry->d_name[0] == '.')
        entry = readdir(entries);
    closedir(entries);
    return !entry;
}

static bool is_export(const char *folder) {
    char *path = text_format("%s/" PROPERTIES, folder);
    Bytes text = {0};
    Error ignored;
    bool found =
        file_read(path, MAX_PROPERTIES_BYTES, &text, &ignored) && strstr(text.data, SIGNATURE);
    free(text.data);
    free(path);
    return found;
}

bool arduino_check_folder(const char *path, Error *error) {
    if (!path)
        return FAIL(error, "arduino writes a folder; name it with -o");
    if (file_exists(path) && !is_empty(path) && !is_export(path))
        return FAIL(
            error, "%s is neither an empty folder nor an earlier export; name a new folder with -o",
            path);
    return is_library_name(name_of(path).text) ||
           FAIL(error,
                "Arduino would not take '%s' as a library's name; name the folder with up to %d "
                "letters, digits, _ . or -, and begin with a letter",
                name_of(path).text, MAX_NAME);
}

// Some systems ignore the case of a file's name.
bool arduino_check_prefix(const char *prefix, Error *error) {
    static const char *const headers[] = {"Arduino", "ctype", "float",  "limits", "math", "stddef",
                                          "stdint",  "stdio", "stdlib", "string", "time"};
    for (int i = 0; i < COUNT_OF(headers); i++)
        if (strcasecmp(prefix, headers[i]) == 0)
            return FAIL(error, "--prefix %s would hide the header %s.h; choose another", prefix,
                        headers[i]);
    return c_file_check_prefix(prefix, error);
}

static void write_properties(FILE *file, const ExportSource *source, const char *prefix) {
    fprintf(file,
            "name=%s\nversion=1.0.0\nauthor=nas\nmaintainer=nas\n" SIGNATURE
            "paragraph=It is C99 in %s, and allocates nothing.\n"
            "category=Data Processing\nurl=\narchitectures=*\nincludes=%s.h\n",
            name_of(source->path).text, source->trained->model.codings ? "int8" : "float32",
            prefix);
}

// The C file is its own header, so its declarations cannot differ from those that a sketch sees.
static void write_header(FILE *file, const ExportSource *source, const char *prefix) {
    Phrase macro = phrase_format("%s_DECLARATIONS_ONLY", listing_capitals(prefix).text);
    fprintf(file,
            "// The macros and functions of the model. They are described at the top of %s.c.\n"
            "#pragma once\n\n"
            "#include <limits.h>\n"
            "#if INT_MAX < 2147483647\n"
            "#error \"This model needs a 32-bit board.\"\n"
            "#endif\n\n"
            "#define %s\n#include \"%s.c\"\n#undef %s\n",
            prefix, macro.text, prefix, macro.text);
}

// The template's lines #if, #else and #endif are settled here, so that the user reads only the code
// that suits the model. They are not nested.
static void write_sketch(FILE *file, const ExportSource *source, const char *prefix) {
    const Preprocessing *preprocessing = &source->trained->model.preprocessing;
    char *text = text_format("%s", embedded_sketch), *rest = text;
    bool is_kept = true;
    for (char *line; (line = strsep(&rest, "\n")) && rest;)
        if (text_equal(line, "#if STREAM")) {
            is_kept = c_entries_has_stream(preprocessing);
        } else if (text_equal(line, "#if CLASSES")) {
            is_kept = !preprocessing->task->has_targets;
        } else if (text_equal(line, "#else")) {
            is_kept = !is_kept;
        } else if (text_equal(line, "#endif")) {
            is_kept = true;
        } else if (text_equal(line, "#include <model.h>")) {
            fprintf(file, "#include <%s.h>\n", prefix);
        } else if (is_kept) {
            c_file_write_code(file, prefix, line);
            fputc('\n', file);
        }
    free(text);
}

static bool add_member(ExportFiles *files, Phrase path,
                       void (*write)(FILE *file, const ExportSource *source, const char *prefix),
                       const ExportSource *source, Error *error) {
    Listing listing;
    listing_open(&listing);
    write(listing.file, source, source->prefix ?: C_FILE_PREFIX);
    bool ok = listing_close(&listing, error);
    APPEND(files->members, files->member_count, ((ExportMember){path, listing.bytes}));
    return ok;
}

// The properties come first, so that a folder which was left half written counts as an export.
bool arduino_write(const ExportSource *source, ExportFiles *files, Error *error) {
    const char *prefix = source->prefix ?: C_FILE_PREFIX;
    if (!add_member(files, (Phrase){PROPERTIES}, write_properties, source, error) ||
        !c_file_write(source, files, error))
        return false;
    APPEND(files->members, files->member_count,
           ((ExportMember){phrase_format("src/%s.c", prefix), files->main}));
    files->main = (Bytes){0};
    return add_member(files, phrase_format("src/%s.h", prefix), write_header, source, error) &&
           add_member(files, (Phrase){"examples/Predict/Predict.ino"}, write_sketch, source, error);
}
