// Runs rows of CSV through the model on a board.
#include <getopt.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

#include "model.hpp"

using gaia::board::Model;
using hostsim::fail;

constexpr char usage[] =
  "usage: host [--batch N] [--timeout-ms N] [--device N] [--clocks] XCLBIN WEIGHTS INPUT OUTPUT [WEIGHTS INPUT OUTPUT]...\n"
  "Each INPUT has an event a row, and no header. --clocks writes each event's latency in PL clocks to OUTPUT.clocks.";

static unsigned count_of(const char* text) {
  const size_t digits = strspn(text, "0123456789");
  if (!digits || digits > 9 || text[digits]) fail("'%.40s' is not a count", text);
  return atoi(text);
}

// It appears whole or not at all.
class OutputFile {
public:
  explicit OutputFile(const std::string& path) : path_(path), partial_(path + ".partial"), file(fopen(partial_.c_str(), "w")) {
    if (!file) fail("cannot write %s: %s", path.c_str(), strerror(errno));
  }
  ~OutputFile() {
    fclose(file);
    remove(partial_.c_str());
  }
  void keep() {
    if (fflush(file) || ferror(file) || rename(partial_.c_str(), path_.c_str())) fail("cannot write %s: %s", path_.c_str(), strerror(errno));
  }

private:
  std::string path_, partial_;

public:
  FILE* const file;
};

static void run_file(Model& model, const char* input, const std::string& output, bool wants_clocks) {
  std::error_code absent;
  if (std::filesystem::equivalent(input, output, absent)) fail("%s is both the input and the output", input);
  hostsim::LineReader line(input, ',');
  hostsim::List<float> row;
  OutputFile rows(output);
  const auto clocks = wants_clocks ? std::make_unique<OutputFile>(output + ".clocks") : nullptr;
  unsigned least = UINT_MAX, most = 0;
  const size_t width = model.wire().row_width(false);
  const auto times = model.run([&]() -> const float* { return line.next() ? model.wire().read_row(line, row), row.items : nullptr; },
                               [&](const float* values, unsigned latency) {
                                 hostsim::print_row(rows.file, values, width);
                                 if (clocks) fprintf(clocks->file, "%u\n", latency);
                                 least = std::min(least, latency);
                                 most = std::max(most, latency);
                               });
  if (clocks) clocks->keep();
  rows.keep();
  if (model.wire().saturated) fprintf(stderr, "host: note: input values that saturate: %zu\n", model.wire().saturated);
  printf("host: wrote %s (events: %zu, launches: %zu)\n", output.c_str(), times.events, times.launches);
  printf("host: transfer in %.3f ms, run %.3f ms, transfer out %.3f ms; latency %u to %u PL clocks\n", 1e3 * times.transfer_in.count(),
         1e3 * times.run.count(), 1e3 * times.transfer_out.count(), std::min(least, most), most);
}

int main(int count, char** arguments) try {
  static const option flags[] = {{"batch", required_argument, nullptr, 'b'}, {"timeout-ms", required_argument, nullptr, 't'},
                                 {"device", required_argument, nullptr, 'd'}, {"clocks", no_argument, nullptr, 'c'}, {}};
  gaia::board::Settings settings;
  bool wants_clocks = false;
  for (int flag; (flag = getopt_long(count, arguments, "", flags, nullptr)) != -1;) {
    if (flag == 'b') settings.batch = count_of(optarg);
    else if (flag == 't') settings.timeout_ms = count_of(optarg);
    else if (flag == 'd') settings.device = count_of(optarg);
    else if (flag == 'c') wants_clocks = true;
    else fail("%s", usage);
  }
  if (count - optind < 4 || (count - optind) % 3 != 1) fail("%s", usage);
  Model model(arguments[optind], settings);
  for (char** files = arguments + optind + 1; *files; files += 3) {
    model.load(files[0]);
    run_file(model, files[1], files[2], wants_clocks);
  }
} catch (const std::exception& error) {
  fprintf(stderr, "host: error: %s\n", error.what());
  return 1;
}
