// Detects accesses outside parameter tables and port buffers.
#pragma once

#include "../graph.hpp"

namespace hostsim {

// Traps a vector access that leaves a table or buffer, or touches one of another kernel.
void check_access(const char* call, const void* address, size_t bytes);

// Traps if scalar code has written beside the half that the kernel holds.
void check_guards(Port* buffer);

} // namespace hostsim
