// The array's geometry and the limits of a tile.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "graph.hpp"

namespace hostsim {

constexpr int array_rows = 8;
constexpr long tile_bytes = 32768, bank_bytes = 8192, banks = 4;
constexpr int stream_ports = 2, cascade_ports = 1, dma_channels = 2;

inline int array_columns() {
  const char* part = getenv("HOSTSIM_PART");
  return part && !strncmp(part, "xcvc1902", 8) ? 50 : 59;
}

// The programmable logic reaches all but six columns on the left, and five or six on the right.
constexpr int first_pl_column = 6, pl_input_channels = 8, pl_output_channels = 6;
inline int last_pl_column() { return array_columns() == 50 ? 44 : 52; }

inline bool same_tile(Place a, Place b) { return a.column == b.column && a.row == b.row; }
inline bool is_on_array(Place p) { return p.column >= 0 && p.column < array_columns() && p.row >= 0 && p.row < array_rows; }

// Cascades run rightward on even rows and leftward on odd rows, and climb at a row's end.
inline Place next_on_cascade(Place core) {
  const Place beside{Place::tile, core.column + (core.row % 2 ? -1 : 1), core.row, 0};
  return is_on_array(beside) ? beside : Place{Place::tile, core.column, core.row + 1, 0};
}

// A core reaches its own memory, north, south, and west on even rows or east on odd rows.
inline bool reaches(Place core, Place memory) {
  if (core.column == memory.column) return abs(core.row - memory.row) <= 1;
  return core.row == memory.row && memory.column == core.column + (core.row % 2 ? 1 : -1);
}

} // namespace hostsim
