// A weights file: the graph's run-time parameters, if it has any, and the number formats of its ports.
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
