#include "target.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "eagerflow/core/error.h"
#include "eagerflow/core/host.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/io/file.h"
#include "io/crc32c.h"

namespace ef::fuzz {
namespace {

/// It prints nothing, and interrupts a stored loop, which has the right to go on for ever.
struct QuietHost final : Host {
  void check_interrupt() override {
    if (--checks_left < 0) throw Error(ErrorKind::Runtime, "interrupted");
  }
  void report(std::string_view /*message*/) override {}
  void write(std::string_view /*text*/, bool /*to_error_stream*/) override {}

  int checks_left = 1 << 20;
};

QuietHost quiet_host;

}  // namespace

std::span<const Target* const> all_targets() {
  static const Target* const targets[] = {&kTextFiles,   &kRecords,     &kImages,
                                          &kCheckpoints, &kSavedModels, &kStrings};
  return targets;
}

void begin(const Target& target) {
  const std::string folder = EAGERFLOW_FUZZ_FOLDER "/" + std::string(target.name) + "/scratch";
  make_folders(folder);
  require(chdir(folder.c_str()) == 0, "the scratch folder can be entered");
  set_host(quiet_host);
  set_thread_count(1);
}

void run(const Target& target, std::string_view input) {
  quiet_host.checks_left = 50;
  target.run(input);
}

bool attempt(FunctionRef<void()> read) {
  try {
    read();
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Internal || error.kind() == ErrorKind::ResourceExhausted) throw;
    return false;
  }
}

void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "It is not true that %s.\n", claim);
  std::abort();
}

unsigned take_choice(std::string_view& input) {
  if (input.empty()) return 0;
  const auto choice = static_cast<uint8_t>(input.back());
  input.remove_suffix(1);
  return choice;
}

std::string put_file(const std::string& name, std::string_view bytes) {
  const int file = open(name.c_str(), O_WRONLY | O_CREAT, 0666);
  require(write(file, bytes.data(), bytes.size()) == std::ssize(bytes) &&
              ftruncate(file, std::ssize(bytes)) == 0 && close(file) == 0,
          "a scratch file can be written");
  return name;
}

uint64_t digest(const Nest& values) {
  constexpr size_t kMostBytes = 1 << 16;
  uint64_t sum = 0;
  const auto add = [&](std::string_view bytes) {
    sum = sum * 31 + io::crc32c(bytes.substr(bytes.size() - std::min(bytes.size(), kMostBytes)));
  };
  for (const Tensor& tensor : values.flatten()) {
    if (!tensor.defined()) continue;
    const View view = tensor.view();
    if (view.dtype != DType::String) {
      add({view.as<const char>(), view.bytes()});
      continue;
    }
    const auto texts = tensor.values<std::string_view>();
    for (const std::string_view text : texts.last(std::min(texts.size(), kMostBytes))) add(text);
  }
  return sum;
}

}  // namespace ef::fuzz
