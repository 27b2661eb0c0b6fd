// What `nas export` shares with the completion script.
#pragma once

// NULL after the last.
const char *export_format_name(int index);
