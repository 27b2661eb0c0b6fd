// The types of the config's values, each with the C type of its field.
#pragma once

#include "cli/config/key.h"

extern const ValueType type_integer, // int
    type_effort,                     // int, or AUTO
    type_number,                     // double
    type_epochs,                     // double, or AUTO
    type_amount,                     // double; 0 for none
    type_limit,                      // double, in seconds; 0 for none
    type_augment,                    // AugmentSet, or AUTO
    type_flag,                       // bool
    type_choice,                     // an enum
    type_device,                     // DeviceChoice
    type_duration,                   // double, in seconds
    type_paths,                      // Names, absolute
    type_column,                     // const char *, NULL for auto
    type_encoding, type_label,       // Names, none for auto
    type_columns,                    // Names
    type_source,                     // Source, except for its label_paths
    type_shape,                      // Shape
    type_candidates,                 // Ensemble
    type_joins,                      // Joins
    type_pretrained,                 // const char *, an absolute path
    type_networks,                   // Networks
    type_cells;                      // const cJSON *

// Makes a path absolute. No shell reads a config, so "~/" is expanded here.
const char *reading_path(const Reading *reading, const char *text);
