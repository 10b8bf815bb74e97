#include "plio.hpp"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

namespace hostsim {

uint32_t Slice::encoded(float value) const {
  if (type == Element::float32) return to_bits(value);
  const double level = double(__builtin_nearbyintf(value / scale)) + zero_point, low = least(type), high = greatest(type);
  return int32(level < low ? low : level > high ? high : level);
}

float Slice::decoded(uint32_t bits) const {
  return type == Element::float32 ? to_float(bits) : float(int64_t(sample_at(type, &bits, 0)) - zero_point) * scale;
}

[[noreturn]] static void spool_failed() { fail("cannot keep a PLIO's samples in hostsim_output/: %s", strerror(errno)); }

void Spool::push(uint32_t sample) {
  if (!file_) {
    char path[] = "hostsim_output/samples.XXXXXX";
    const int descriptor = mkstemp(path);
    if (descriptor < 0 || unlink(path) || !(file_ = fdopen(descriptor, "w+"))) spool_failed();
  }
  if (!fwrite(&sample, sizeof sample, 1, static_cast<FILE*>(file_))) spool_failed();
  ++size;
}

void Spool::rewind() {
  if (file_ && fseek(static_cast<FILE*>(file_), 0, SEEK_SET)) spool_failed();
}

uint32_t Spool::pop() {
  uint32_t sample;
  if (!fread(&sample, sizeof sample, 1, static_cast<FILE*>(file_))) spool_failed();
  return sample;
}

} // namespace hostsim
