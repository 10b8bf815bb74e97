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

// The hardware loads a wider, aligned span and shuffles the lanes down.
void load_unaligned(void* out, const void* address, unsigned bytes, unsigned alignment) {
  if (!alignment || alignment & (alignment - 1)) fail("load_unaligned_v needs an alignment that is a power of two");
  checked_copy("load_unaligned_v", address, alignment < 16 ? alignment : 16, out, address, bytes);
  running->counters.loads += accesses(bytes + (bytes == 16 ? 16 : 32));
  running->counters.vector_ops += (bytes + 63) / 64;
}

void store(void* address, const void* lanes, unsigned bytes) {
  checked_copy("store_v", address, 16, address, lanes, bytes);
  running->counters.stores += accesses(bytes);
}

} // namespace hostsim
