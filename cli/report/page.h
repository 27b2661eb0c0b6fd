// report.html: one page without scripts or links, which depends on the folder's files alone.
#pragma once

#include "cli/report/report_data.h"

// How far page_save came.
typedef enum { PAGE_SAVED, PAGE_UNREADABLE, PAGE_UNWRITABLE } PageStatus;

// Replaces the file atomically, unless it is right already.
PageStatus page_save(const Folder *folder, Interim interim, Error *error);
