// A weights file: the graph's run-time parameters, if it has any, and the number formats of its ports.
//
// A weights file is text. Its lines are `gaia-weights 1`, `project` with the fingerprint of the code, and `checksum`
// with the 64-bit FNV-1a of the rest. Then each `parameter NAME` has its words in hexadecimal, and the list of ports,
// in the form of hostsim/ports.txt, ends it.
#pragma once

#include <string>

#include "../../hostsim/runtime/wire.hpp"
#include "layout.hpp"

namespace gaia::board {

struct Weights {
  // Throws unless the file is whole, and for this project.
  explicit Weights(const std::string& path);

  std::vector<std::vector<uint32_t>> parameters;
  hostsim::Wire wire;
};

} // namespace gaia::board
