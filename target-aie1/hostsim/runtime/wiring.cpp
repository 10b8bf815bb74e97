// Sizes the channels before a run, and finds what is stuck in them after it.
#include "steps.hpp"

namespace hostsim {

constexpr size_t stream_words = 16, cascade_transfers = 4;

// A DMA drains an output buffer word by word, so a stalled receiver stalls the others.
static void insert_dma(Port* buffer) {
  Node* dma = add_node(Role::dma);
  dma->label = format("the DMA of %s", buffer->label);
  Port *in = add_port(dma, {Transport::stream, true, Element::none}), *out = add_port(dma, {Transport::stream, false, Element::none});
  in->label = dma->label;
  out->label = buffer->label;
  out->links = buffer->links;
  for (Link* link : out->links) link->from = out;
  buffer->links = {};
  add_link(buffer, in, Transport::buffer)->shares_memory = true;
}

// As the emulation holds the lanes of one cascade transfer.
static size_t transfer_words(Element type) { return type == Element::accfloat ? 8 : (type == Element::acc48 ? 8 : 4) * sizeof(Wide) / 4; }

static size_t capacity_of(const Link* link) {
  if (link->shares_memory) return 2 * buffer_words(link->from);
  if (link->from->type.transport == Transport::cascade) return cascade_transfers * transfer_words(link->from->type.element);
  return stream_words + link->fifo_depth + 2 * buffer_words(link->to);
}

void open_channels() {
  for (const Node* kernel : graph.kernels) {
    for (Port* port : kernel->ports) {
      if (is_buffer(port) && !port->type.is_input && !port->links[0]->shares_memory) insert_dma(port);
    }
  }
  for (Link* link : graph.links) {
    link->capacity = capacity_of(link);
    link->ring = new Word[link->capacity];
  }
}

void check_drained() {
  for (const Link* link : graph.links) {
    const char *from = link->from->label, *to = link->to->label;
    if (link->written != link->read) fail("words left over: %s wrote %zu and %s read %zu", from, link->written, to, link->read);
    if (is_dma_fifo(link) && link->written % 4) {
      fail("%s -> %s carried %zu words, but a DMA FIFO (fifo_depth of %d or more) moves multiples of 4, so the tail is stuck", from, to,
           link->written, dma_fifo_least_words);
    }
  }
}

} // namespace hostsim
