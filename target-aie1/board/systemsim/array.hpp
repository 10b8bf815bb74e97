// The emulated graph, as the mover and the host meet it.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace systemsim {

struct Plio;

// Prints one line, and exits with status 1.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char* pattern, ...);

// Checks the graph, and starts it unless it has parameters to wait for.
void open_array();
void run_iterations(size_t count);
void await_iterations();
void update(const char* port, const void* words, size_t bytes);
// Once the mover has ended, every port must have carried the same events, unless it has given up on one.
void check_counts();

void read_link_file(const char* path);
void join(const char* argument, const char* plio, bool is_input);
void check_joined(double clock_hz);

// Of one of the mover's stream arguments.
Plio& plio_of(const char* argument, int bits);
void send_beat(Plio& plio, const uint32_t* words, unsigned keep, bool tlast);
bool receive_beat(Plio& plio, uint32_t* words);

} // namespace systemsim
