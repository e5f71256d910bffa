/* PADDR_0x….map, ours or another mapper's: a slice number for each line of a 2 MiB page. */
#pragma once

#include "machine/memory.h"

/* Reads the name of a map file, with or without 0x, in any letter case. */
bool sf_map_name_parse(const char *name, uint64_t *page);
/* Reads any map file. SF_MISMATCH unless it has the right length and only slices that exist. */
enum sf_status sf_map_read(const char *path, int slices, uint8_t map[SF_HUGE_LINES],
                           struct sf_error *err);
