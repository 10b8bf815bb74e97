// Errors, text and a growable array. The C++ library's containers would take longer to compile
// than the rest of a small project. Memory lives until the process ends.
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "../include/hostsim/element.hpp"

namespace hostsim {

// The emulation prints one line, which names the running kernel if there is one, and exits with status 1. A host throws.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char* pattern, ...);
[[gnu::format(printf, 1, 2)]] const char* format(const char* pattern, ...);
void* resize(void* memory, size_t bytes);

template <class T> struct List {
  T* items = nullptr;
  size_t size = 0, capacity = 0;

  void push(T item) {
    if (size == capacity) {
      capacity = 2 * capacity + 4;
      items = static_cast<T*>(resize(items, capacity * sizeof(T)));
    }
    items[size++] = item;
  }
  T& operator[](size_t index) const { return items[index]; }
  T* begin() const { return items; }
  T* end() const { return items + size; }
};

// Splits a text file into fields, skipping blank lines.
class LineReader {
public:
  // A separator of ' ' stands for any run of blanks.
  LineReader(const char* path, char separator);
  LineReader(const LineReader&) = delete;
  ~LineReader();
  bool next();
  bool field_is(size_t index, const char* text) const;
  float number(size_t index) const;
  int32 integer(size_t index, Element type) const;
  size_t count(size_t index) const;
  [[noreturn]] void refuse(const char* cause) const;

  List<char*> fields;

private:
  const char* path_;
  char separator_;
  FILE* file_;
  char* line_ = nullptr;
  size_t line_capacity_ = 0, row_ = 0;
};

void print_row(FILE* out, const float* values, size_t count);

} // namespace hostsim
