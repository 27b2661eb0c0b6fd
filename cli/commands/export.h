// What `nas export` shares with the completion script.
#pragma once

// Returns the name of an export format, or NULL for the index after the last.
const char *export_format_name(int index);
