// The steps of a run, in order. Each refuses what it finds wrong.
#pragma once

#include "graph.hpp"

namespace hostsim {

void check_graph();
void map_memory();
void read_ports_file();

// Either deals a CSV's rows to the input PLIOs, with zeros to the end of an iteration, or reads the PLIO's own file.
void read_rows(const char* path);
void read_plio_file(Node* plio);

void guard_memory();
void open_channels();
// Until every node has ended. `advance_nodes` only goes as far as they can.
void run_nodes();
void advance_nodes();
void check_drained();

void write_results();
void write_rows(const char* path);

// For `make rtlsim`: the words that a run has moved, and the rows of the results that the block then gave.
void record_words();
void decode_results();

} // namespace hostsim
