// How the emulation ends on an error.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "graph.hpp"

// Read by AddressSanitizer: the runtime frees nothing, by design.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

namespace hostsim {

void fail(const char* pattern, ...) {
  fputs("hostsim: error: ", stderr);
  if (running && running->role == Role::kernel) fprintf(stderr, "%s, iteration %zu: ", running->label, running->iteration);
  va_list arguments;
  va_start(arguments, pattern);
  vfprintf(stderr, pattern, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  fflush(nullptr);
  _Exit(1);
}

} // namespace hostsim
