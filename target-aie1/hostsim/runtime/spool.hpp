// The samples of a whole run on one PLIO.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace hostsim {

// They wait in a file, so that a long run needs no more memory than a short one.
class Spool {
public:
  void push(uint32_t sample);
  void rewind();
  uint32_t pop();

  size_t size = 0;

private:
  void* file_ = nullptr;
};

} // namespace hostsim
