// What follows from hostsim/ports.txt.
#pragma once

#include "graph.hpp"

namespace hostsim {

size_t row_width(Role role);
size_t samples_in_run(const Node* plio);

} // namespace hostsim
