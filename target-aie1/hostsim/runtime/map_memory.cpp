// Accounts for each tile's data memory and DMA channels, as the mapper would have to.
// A block without a location is charged to its kernel's own tile.
#include "device.hpp"
#include "steps.hpp"

namespace hostsim {

constexpr long default_stack_bytes = 1024, default_heap_bytes = 1024, synchronisation_bytes = 32;

struct Block {
  const char* label;
  long begin, end;
};

struct TileUse {
  const char* label;
  Place place;
  long bytes, bank_use[banks];
  int dma[2]; // Outgoing, incoming.
  List<Block> pinned;
};

// The array's tiles, then one for each kernel that has no location.
static List<TileUse> tile_uses;

static TileUse& tile_at(Place place) { return tile_uses[place.column * array_rows + place.row]; }

static TileUse& home_of(const Node* kernel) {
  if (kernel->settings.tile.kind != Place::anywhere) return tile_at(kernel->settings.tile);
  size_t index = 0;
  while (graph.kernels[index] != kernel) ++index;
  return tile_uses[array_columns() * array_rows + index];
}

static void list_tiles() {
  for (int i = 0; i < array_columns() * array_rows; ++i) {
    const Place place{Place::tile, i / array_rows, i % array_rows, 0};
    tile_uses.push({format("tile (%d, %d)", place.column, place.row), place, 0, {}, {}, {}});
  }
  for (const Node* kernel : graph.kernels) tile_uses.push({format("the tile of %s", kernel->label), {}, 0, {}, {}, {}});
}

static void pin(TileUse& tile, Block block) {
  if (block.begin % 16) fail("%s is at address %ld, which is not a multiple of 16", block.label, block.begin);
  if (block.begin < 0 || block.end > tile_bytes) fail("%s spans %ld..%ld, outside the memory of %s", block.label, block.begin, block.end, tile.label);
  for (const Block& other : tile.pinned) {
    if (block.begin < other.end && other.begin < block.end) {
      fail("%s (%ld..%ld) overlaps %s (%ld..%ld) on %s", block.label, block.begin, block.end, other.label, other.begin, other.end, tile.label);
    }
  }
  tile.pinned.push(block);
  for (long bank = 0; bank < banks; ++bank) {
    const long low = bank * bank_bytes, high = low + bank_bytes;
    const long inside = (block.end < high ? block.end : high) - (block.begin > low ? block.begin : low);
    if (inside > 0) tile.bank_use[bank] += inside;
  }
}

static bool kernel_reaches(const Node* kernel, Place memory) {
  return kernel->settings.tile.kind == Place::anywhere || reaches(kernel->settings.tile, memory);
}

static TileUse& allocate_at(const Node* kernel, const char* label, long bytes, Place place) {
  if (!is_on_array(place)) fail("%s is on tile (%d, %d), off the array", label, place.column, place.row);
  TileUse& tile = tile_at(place);
  if (!kernel_reaches(kernel, place)) fail("%s is on %s, out of reach of %s on %s", label, tile.label, kernel->label, home_of(kernel).label);
  if (place.kind == Place::address) {
    pin(tile, {label, place.value, place.value + bytes});
  } else if (place.value < 0 || place.value >= banks) {
    fail("%s is in bank %d; the banks are 0 to %ld", label, place.value, banks - 1);
  } else {
    tile.bank_use[place.value] += bytes;
  }
  tile.bytes += bytes;
  return tile;
}

static void allocate_single(const Node* kernel, const char* label, long bytes, const Placement& placement) {
  if (placement.count > 1) fail("%s has %d locations and needs one", label, placement.count);
  if (placement.count) allocate_at(kernel, label, bytes, placement.places[0]);
  else home_of(kernel).bytes += bytes;
}

static void allocate_kernel(const Node* kernel) {
  const KernelSettings& settings = kernel->settings;
  const char* stack_option = getenv("HOSTSIM_STACK_BYTES");
  const long stack = settings.stack_bytes >= 0 ? settings.stack_bytes : stack_option ? atoi(stack_option) : default_stack_bytes;
  const long heap = settings.heap_bytes >= 0 ? settings.heap_bytes : default_heap_bytes;
  allocate_single(kernel, format("the stack and heap of %s", kernel->name), stack + heap, settings.stack);
  (settings.stack.count ? tile_at(settings.stack.places[0]) : home_of(kernel)).bytes += synchronisation_bytes;
  for (const Table* table : kernel->tables) allocate_single(kernel, table->label, table->bytes, table->placement);
}

// One bank may stand for both halves of a buffer.
static Place place_of_half(const Port* port, int half) {
  const Placement& placement = port->buffer.placement;
  if (placement.count == 2) return placement.places[half];
  if (placement.count == 1 && placement.places[0].kind == Place::bank) return placement.places[0];
  fail("buffer %s needs two locations, {ping, pong}", port->label);
}

static bool is_placed(const Port* port) { return port->buffer.placement.count; }

static void allocate_placed_buffer(const Port* port) {
  allocate_at(port->node, format("the ping buffer of %s", port->label), buffer_bytes(port), place_of_half(port, 0));
  allocate_at(port->node, format("the pong buffer of %s", port->label), buffer_bytes(port), place_of_half(port, 1));
}

// The emptiest memory that both ends reach, if there is one.
static TileUse* common_memory(const Link* link) {
  const Node *from = link->from->node, *to = link->to->node;
  if (from->settings.tile.kind == Place::anywhere) return &home_of(from);
  if (to->settings.tile.kind == Place::anywhere) return &home_of(to);
  TileUse* best = nullptr;
  for (TileUse& tile : tile_uses) {
    const bool common = tile.place.kind == Place::tile && kernel_reaches(from, tile.place) && kernel_reaches(to, tile.place);
    if (common && (!best || tile.bytes < best->bytes)) best = &tile;
  }
  return best;
}

static bool can_share_memory(const Link* link) {
  const Port *from = link->from, *to = link->to;
  if (!is_buffer(from) || !is_buffer(to) || from->links.size > 1) return false;
  if (!is_placed(from) && !is_placed(to)) return common_memory(link);
  for (int half = 0; half < 2; ++half) {
    const Place a = place_of_half(is_placed(from) ? from : to, half), b = place_of_half(is_placed(to) ? to : from, half);
    if (!same_tile(a, b) || a.kind != b.kind || a.value != b.value) return false;
    if (!kernel_reaches(from->node, a) || !kernel_reaches(to->node, a)) return false;
  }
  return true;
}

static void allocate_dma_buffer(const Port* port) {
  TileUse* tile = &home_of(port->node);
  if (is_placed(port)) {
    allocate_placed_buffer(port);
    if (!same_tile(place_of_half(port, 0), place_of_half(port, 1))) fail("a DMA serves buffer %s, so ping and pong must be on one tile", port->label);
    tile = &tile_at(place_of_half(port, 0));
  } else {
    tile->bytes += 2 * buffer_bytes(port);
  }
  if (++tile->dma[port->type.is_input] > dma_channels) {
    fail("buffer %s needs a third %s DMA channel on %s", port->label, port->type.is_input ? "input" : "output", tile->label);
  }
}

// The router may put a DMA FIFO on any tile with room and a free channel each way.
static void allocate_dma_fifo(const Link* link) {
  const long bytes = 4L * link->fifo_depth;
  for (TileUse& tile : tile_uses) {
    if (tile.place.kind != Place::tile || tile.bytes + bytes > tile_bytes || tile.dma[0] == dma_channels || tile.dma[1] == dma_channels) continue;
    tile.bytes += bytes;
    ++tile.dma[0];
    ++tile.dma[1];
    return;
  }
  fail("no tile has the memory and DMA channels for the FIFO of %s -> %s", link->from->label, link->to->label);
}

static void check_capacity(const TileUse& tile) {
  if (tile.bytes > tile_bytes) fail("%s needs %ld bytes of data memory and has %ld", tile.label, tile.bytes, tile_bytes);
  for (int bank = 0; bank < banks; ++bank) {
    if (tile.bank_use[bank] > bank_bytes) fail("bank %d of %s needs %ld bytes and has %ld", bank, tile.label, tile.bank_use[bank], bank_bytes);
  }
}

void map_memory() {
  list_tiles();
  for (Link* link : graph.links) link->shares_memory = can_share_memory(link);
  for (const Node* kernel : graph.kernels) {
    allocate_kernel(kernel);
    for (const Port* port : kernel->ports) {
      if (is_buffer(port) && !port->links[0]->shares_memory) allocate_dma_buffer(port);
    }
  }
  for (const Link* link : graph.links) {
    if (link->shares_memory && (is_placed(link->from) || is_placed(link->to))) allocate_placed_buffer(is_placed(link->from) ? link->from : link->to);
  }
  for (const Link* link : graph.links) {
    if (link->shares_memory && !is_placed(link->from) && !is_placed(link->to)) common_memory(link)->bytes += 2 * buffer_bytes(link->from);
  }
  for (const TileUse& tile : tile_uses) check_capacity(tile);
  for (const Link* link : graph.links) {
    if (is_dma_fifo(link)) allocate_dma_fifo(link);
  }
}

} // namespace hostsim
