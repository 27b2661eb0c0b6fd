// report.html: one page without scripts or links, which depends on the folder's files alone.
#pragma once

#include "cli/report/report_data.h"

// Whether page_save succeeded, could not read the run, or could not write the page.
typedef enum { PAGE_SAVED, PAGE_UNREADABLE, PAGE_UNWRITABLE } PageStatus;

// Writes report.html atomically, unless it is already up to date.
PageStatus page_save(const Folder *folder, Interim interim, Error *error);
