// Writes a trained model as an Arduino library, which docs/arduino.md describes: the C export, a
// header for it, and an example sketch.
#pragma once

#include "search/codegen/exporter.h"

// Fails if Arduino would not take the folder's name, or if the folder holds anything but an earlier
// export. `path` may be NULL.
bool arduino_check_folder(const char *path, Error *error);

// Also refuses a prefix whose header would hide one that the library needs.
bool arduino_check_prefix(const char *prefix, Error *error);

// Reads the source's `trained`, `prefix` and `path`, and gives only `members`.
bool arduino_write(const ExportSource *source, ExportFiles *files, Error *error);
