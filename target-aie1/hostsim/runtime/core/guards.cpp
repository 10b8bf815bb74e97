#include "guards.hpp"

#include <stdlib.h>

#include "../steps.hpp"
#include "../word.hpp"

namespace hostsim {

constexpr size_t guard_words = 256;

// A table or half a buffer, and the guard zone on each side that belongs to nothing else.
struct Region {
  uintptr_t begin, end, guard_bytes;
  const Node* owner;
  const char* label;
};

static List<Region> regions; // By address.

static void add_region(const void* data, size_t bytes, size_t guard_bytes, const Node* owner, const char* label) {
  const uintptr_t begin = reinterpret_cast<uintptr_t>(data);
  regions.push({});
  size_t slot = regions.size - 1;
  for (; slot && regions[slot - 1].begin >= begin; --slot) {
    if (regions[slot - 1].begin == begin) fail("%s and %s are one array; each needs its own", regions[slot - 1].label, label);
    regions[slot] = regions[slot - 1];
  }
  regions[slot] = {begin, begin + bytes, guard_bytes, owner, label};
}

static uint32_t* allocate_half(const Port* port) {
  const size_t words = (buffer_words(port) + 7) / 8 * 8 + 2 * guard_words;
  uint32_t* memory = static_cast<uint32_t*>(aligned_alloc(32, 4 * words));
  if (!memory) fail("out of memory");
  poison(memory, words);
  add_region(memory + guard_words, buffer_bytes(port), 4 * guard_words, port->node, format("buffer %s", port->label));
  return memory + guard_words;
}

void guard_memory() {
  for (const Table* table : graph.tables) {
    add_region(table->data, table->bytes, 0, table->kernel, table->label);
    for (size_t i = 0; i < table->bytes / 4; ++i) as_data(static_cast<const uint32_t*>(table->data)[i]);
  }
  for (const Node* kernel : graph.kernels) {
    for (Port* port : kernel->ports) {
      if (!is_buffer(port)) continue;
      for (uint32_t*& half : port->halves) half = allocate_half(port);
    }
  }
}

void check_access(const char* call, const void* address, size_t bytes) {
  const uintptr_t begin = reinterpret_cast<uintptr_t>(address), end = begin + bytes;
  size_t low = 0;
  for (size_t high = regions.size; low < high;) {
    const size_t middle = (low + high) / 2;
    if (regions[middle].end + regions[middle].guard_bytes <= begin) low = middle + 1;
    else high = middle;
  }
  if (low == regions.size) return;
  const Region& region = regions[low];
  if (end <= region.begin - region.guard_bytes) return;
  if (region.owner != running) fail("%s touches %s, which belongs to another kernel", call, region.label);
  if (begin < region.begin || end > region.end) {
    fail("%s of bytes %td..%td is outside %s, which has %zu", call, ptrdiff_t(begin - region.begin), ptrdiff_t(end - region.begin),
         region.label, size_t(region.end - region.begin));
  }
}

void check_guards(Port* buffer) {
  const uint32_t* half = static_cast<uint32_t*>(buffer_data(buffer));
  const uint32_t *before = half - guard_words, *after = half + buffer_words(buffer);
  for (size_t i = 0; i < guard_words; ++i) {
    if (before[i] != poison_bits || after[i] != poison_bits) fail("a store went outside buffer %s", buffer->label);
  }
}

} // namespace hostsim
