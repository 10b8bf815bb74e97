// Moves words through streams, cascades and ping-pong buffers.
#include "../channels.hpp"

#include "guards.hpp"

namespace hostsim {

Link* blocking_link(const Port* port, size_t words) {
  for (Link* link : port->links) {
    const size_t held = link->written - link->read;
    if ((port->type.is_input ? held - stuck_words(link) : link->capacity - held) < words) return link;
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
  for (Link* link : port->links) link->ring[link->written++ % link->capacity] = {word.bits, word.tlast && !is_dma_fifo(link), word.is_lone_sample};
}

uint32_t packed_bits(const Port* port, Word word) {
  if (word.is_lone_sample) {
    fail("%s takes packed samples, but a scalar writeincr on the narrow stream %s sends one a word", port->label, port->links[0]->from->label);
  }
  return word.bits;
}

static void count_words(Port* port, unsigned count) {
  if (port->type.transport != Transport::stream) return;
  (port->type.is_input ? running->counters.stream_words_in : running->counters.stream_words_out) += count;
  port->samples_moved += count * 4 / bytes_of(port->type.element);
}

void read_words(Port* port, void* out, unsigned count) {
  for (unsigned i = 0; i < count; ++i) static_cast<uint32_t*>(out)[i] = packed_bits(port, take(port));
  count_words(port, count);
}

void write_words(Port* port, const void* words, unsigned count, bool tlast) {
  for (unsigned i = 0; i < count; ++i) put(port, {static_cast<const uint32_t*>(words)[i], tlast && i + 1 == count, false});
  count_words(port, count);
}

// A kernel may cast a narrow stream to int32, and move whole words.
void read_sample(Port* port, void* out, Element element) {
  const unsigned bytes = bytes_of(element);
  if (bytes == 4) return read_words(port, out, 1);
  const Word word = take(port);
  if (!word.is_lone_sample) {
    fail("a scalar readincr on the %s stream %s takes a word of %u samples and loses all but one", name_of(element), port->label, 4 / bytes);
  }
  __builtin_memcpy(out, &word.bits, bytes);
  ++port->samples_moved;
  ++running->counters.stream_words_in;
}

void write_sample(Port* port, const void* sample, Element element, bool tlast) {
  if (bytes_of(element) == 4) return write_words(port, sample, 1, tlast);
  put(port, {uint32_t(sample_at(element, sample, 0)), tlast, true});
  ++port->samples_moved;
  ++running->counters.stream_words_out;
}

void* buffer_data(Port* port) { return port->halves[port->node->iteration % 2]; }

void* advance_window(Port* port, unsigned& position, unsigned samples) {
  char* address = static_cast<char*>(buffer_data(port)) + position * bytes_of(port->type.element);
  position = (position + samples) % port->buffer.samples;
  return address;
}

void acquire_buffer(Port* port) {
  const size_t words = buffer_words(port);
  uint32_t* half = static_cast<uint32_t*>(buffer_data(port));
  wait_for(port, words);
  if (!port->type.is_input) return poison(half, words);
  // The words keep their room in the channel until the release.
  const Link* link = port->links[0];
  for (size_t i = 0; i < words; ++i) half[i] = packed_bits(port, link->ring[(link->read + i) % link->capacity]);
}

void release_buffer(Port* port) {
  const size_t words = buffer_words(port);
  check_guards(port);
  if (port->type.is_input) port->links[0]->read += words;
  else write_words(port, buffer_data(port), words, true);
  poison(buffer_data(port), words);
}

} // namespace hostsim
