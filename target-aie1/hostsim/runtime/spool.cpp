#include "spool.hpp"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.hpp"

namespace hostsim {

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
