// Vector loads and stores, counted in 256-bit accesses.
#include "guards.hpp"

namespace hostsim {

static size_t accesses(unsigned bytes) { return (bytes + 31) / 32; }

static void checked_copy(const char* call, const void* address, unsigned alignment, void* to, const void* from, unsigned bytes) {
  if (const unsigned excess = reinterpret_cast<uintptr_t>(address) & (alignment - 1)) {
    fail("misaligned %s: the address is %u bytes past a multiple of %u", call, excess, alignment);
  }
  check_access(call, address, bytes);
  __builtin_memcpy(to, from, bytes);
}

void load(void* out, const void* address, unsigned bytes) {
  checked_copy("load_v", address, 16, out, address, bytes);
  running->counters.loads += accesses(bytes);
}

static unsigned promised_alignment(const char* call, unsigned alignment) {
  if (!alignment || alignment & (alignment - 1)) fail("%s needs an alignment that is a power of two", call);
  return alignment < 16 ? alignment : 16;
}

// The hardware loads a wider, aligned span and shuffles the lanes down.
void load_unaligned(void* out, const void* address, unsigned bytes, unsigned alignment) {
  checked_copy("load_unaligned_v", address, promised_alignment("load_unaligned_v", alignment), out, address, bytes);
  running->counters.loads += accesses(bytes + (bytes == 16 ? 16 : 32));
  running->counters.vector_ops += (bytes + 63) / 64;
}

void store(void* address, const void* lanes, unsigned bytes) {
  checked_copy("store_v", address, 16, address, lanes, bytes);
  running->counters.stores += accesses(bytes);
}

// The API stores the lanes one by one.
void store_unaligned(void* address, const void* lanes, unsigned bytes, unsigned alignment) {
  checked_copy("store_unaligned_v", address, promised_alignment("store_unaligned_v", alignment), address, lanes, bytes);
}

} // namespace hostsim
