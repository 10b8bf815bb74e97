// Bounded channels, and how a node waits for one.
#pragma once

#include "graph.hpp"

namespace hostsim {

// A FIFO in memory moves four words at a time, unless words keep coming.
inline size_t stuck_words(const Link* link) { return graph.lockstep && is_dma_fifo(link) ? link->written % 4 : 0; }

// The output PLIO that has given the fewest whole events.
const Node* slowest_output();

// The link that keeps `port` from moving `words` words at once, if any.
Link* blocking_link(const Port* port, size_t words);

// Lets the other nodes run until the port has that many words, or room for them.
void wait_for(Port* port, size_t words);
void yield();
// Waits for the system around the graph.
void hold();

Word take(Port* port);
void put(Port* port, Word word);

// The bits of a word that `port` expects to be full of samples.
uint32_t packed_bits(const Port* port, Word word);

// A kernel holds one half of each buffer for the whole of an iteration.
void acquire_buffer(Port* port);
void release_buffer(Port* port);

// The body of a node's coroutine.
void run_node(Node* node);

} // namespace hostsim
