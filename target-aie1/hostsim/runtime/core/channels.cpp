// Moves words through streams, cascades and ping-pong buffers.
#include "../channels.hpp"

#include "guards.hpp"

namespace hostsim {

Link* blocking_link(const Port* port, size_t words) {
  for (Link* link : port->links) {
    const size_t held = link->written - link->read;
    if ((port->type.is_input ? held : link->capacity - held) < words) return link;
  }
  return nullptr;
}

void wait_for(Port* port, size_t words) {
  if (!blocking_link(port, words)) return;
  running->awaited_port = port;
  running->awaited_words = words;
  yield();
  running->awaited_port = nullptr;
}

Word take(Port* port) {
  wait_for(port, 1);
  Link* link = port->links[0];
  return link->ring[link->read++ % link->capacity];
}

void put(Port* port, Word word) {
  wait_for(port, 1);
  for (Link* link : port->links) link->ring[link->written++ % link->capacity] = {word.bits, word.tlast && !is_dma_fifo(link)};
}

void read_words(Port* port, void* out, unsigned count) {
  for (unsigned i = 0; i < count; ++i) static_cast<uint32_t*>(out)[i] = take(port).bits;
  if (port->type.transport == Transport::stream) running->counters.stream_words_in += count;
}

void write_words(Port* port, const void* words, unsigned count, bool tlast) {
  for (unsigned i = 0; i < count; ++i) put(port, {static_cast<const uint32_t*>(words)[i], tlast && i + 1 == count});
  if (port->type.transport == Transport::stream) running->counters.stream_words_out += count;
}

void* buffer_data(Port* port) { return port->halves[port->node->iteration % 2]; }

void acquire_buffer(Port* port) {
  const size_t samples = port->buffer.samples;
  uint32_t* half = static_cast<uint32_t*>(buffer_data(port));
  wait_for(port, samples);
  if (!port->type.is_input) return poison(half, samples);
  // The words keep their room in the channel until the release.
  const Link* link = port->links[0];
  for (size_t i = 0; i < samples; ++i) half[i] = link->ring[(link->read + i) % link->capacity].bits;
}

void release_buffer(Port* port) {
  const size_t samples = port->buffer.samples;
  check_guards(port);
  if (port->type.is_input) port->links[0]->read += samples;
  else write_words(port, buffer_data(port), samples, true);
  poison(buffer_data(port), samples);
}

} // namespace hostsim
