// The samples on a PLIO, and their conversion from and to the real values of a row.
#pragma once

#include "sample.hpp"
#include "support.hpp"

namespace hostsim {

// A line of ports.txt: the PLIO carries row[offset .. offset + count], then padding up to `wire` samples.
struct Slice {
  size_t offset, count, wire;
  Element type;
  float scale;
  int32 zero_point;
  size_t packed; // An event's later samples take a word each. On an output they may, as the kernel chooses.
  // It carries event n if n % groups is its group, and so many events an iteration.
  size_t group = 0, groups = 1, events = 0;

  bool carries(size_t event) const { return event % groups == group; }
  // The number of the event that a sample on it belongs to.
  size_t event_of(size_t sample) const { return sample / wire * groups + group; }
  bool is_lone(size_t sample) const { return sample % wire >= packed && samples_per_word() > 1; }
  unsigned samples_per_word() const { return 4 / bytes_of(type); }
  uint32_t encoded(float value) const;
  float decoded(uint32_t bits) const;
};

// The samples of a whole run. They wait in a file, so that a long run needs no more memory than a short one.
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
