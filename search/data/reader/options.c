#include "search/data/reader/options.h"

const char *const part_names[] = {"train", "valid", "test"};
const char *const axes_names[] = {"auto", "channels_first", "channels_last", "no_channels", NULL};
const char *const delimiter_names[] = {"auto", "tab", "semicolon", "comma", "bar", "space", NULL};
const char *const decimal_names[] = {"auto", "point", "comma", NULL};
const char *const header_names[] = {"auto", "true", "false", NULL};
const char *const arrangement_names[] = {"auto", "recordings", "sensors", "channels", NULL};
