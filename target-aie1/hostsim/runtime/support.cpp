#include "support.hpp"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sample.hpp"

namespace hostsim {

const char* format(const char* pattern, ...) {
  char* text;
  va_list arguments;
  va_start(arguments, pattern);
  if (vasprintf(&text, pattern, arguments) < 0) fail("out of memory");
  va_end(arguments);
  return text;
}

void* resize(void* memory, size_t bytes) {
  memory = realloc(memory, bytes ? bytes : 1);
  if (!memory) fail("out of memory");
  return memory;
}

LineReader::LineReader(const char* path, char separator) : path_(path), separator_(separator), file_(fopen(path, "r")) {
  if (!file_) fail("cannot read %s: %s", path, strerror(errno));
}

LineReader::~LineReader() {
  fclose(file_);
  free(line_);
  free(fields.items);
}

static char* trimmed(char* text) {
  text += strspn(text, " \t");
  for (char* end = text + strlen(text); end > text && strchr(" \t\r\n", end[-1]);) *--end = 0;
  return text;
}

bool LineReader::next() {
  fields.size = 0;
  while (!fields.size) {
    const ssize_t length = getline(&line_, &line_capacity_, file_);
    if (length < 0) {
      if (ferror(file_)) fail("cannot read %s: %s", path_, strerror(errno));
      return false;
    }
    ++row_;
    if (strlen(line_) != size_t(length)) refuse("not text: it holds a zero byte");
    const bool has_byte_order_mark = row_ == 1 && !strncmp(line_, "\xEF\xBB\xBF", 3);
    char* rest = trimmed(line_ + (has_byte_order_mark ? 3 : 0));
    if (!*rest) continue;
    while (char* field = strsep(&rest, separator_ == ' ' ? " \t" : ",")) {
      if (*field || separator_ != ' ') fields.push(trimmed(field));
    }
  }
  return true;
}

bool LineReader::field_is(size_t index, const char* text) const { return index < fields.size && !strcmp(fields[index], text); }

float LineReader::number(size_t index) const {
  char* end;
  errno = 0;
  const float value = strtof(fields[index], &end);
  if (end == fields[index] || *end) refuse(format("column %zu, '%.40s', is not a number", index + 1, fields[index]));
  if (errno && __builtin_isinf(value)) refuse(format("column %zu, '%.40s', is too large for float32", index + 1, fields[index]));
  // A payload could otherwise imitate an undefined lane.
  return value != value ? __builtin_nanf("") : value;
}

int32 LineReader::integer(size_t index, Element type) const {
  char* end;
  const long long value = strtoll(fields[index], &end, 10);
  if (end == fields[index] || *end || value < least(type) || value > greatest(type)) {
    refuse(format("column %zu, '%.40s', is not a value of %s", index + 1, fields[index], name_of(type)));
  }
  return value;
}

size_t LineReader::count(size_t index) const {
  const char* text = fields[index];
  const size_t digits = strspn(text, "0123456789");
  if (!digits || digits > 9 || text[digits]) refuse(format("'%.40s' is not a count", text));
  return strtoul(text, nullptr, 10);
}

void LineReader::refuse(const char* cause) const { fail("%s, row %zu: %s", path_, row_, cause); }

void print_row(FILE* out, const float* values, size_t count) {
  for (size_t i = 0; i < count; ++i) fprintf(out, values[i] != values[i] ? "%snan" : "%s%.9g", i ? "," : "", values[i]);
  fputc('\n', out);
}

} // namespace hostsim
