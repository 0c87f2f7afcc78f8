// What libFuzzer calls. The environment variable TARGET chooses the target.
#include <cstdint>
#include <cstdlib>

#include "eagerflow/io/file.h"
#include "target.h"

namespace {

const ef::fuzz::Target* chosen_target = nullptr;

std::string_view input_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

size_t copy_if_it_fits(const std::string& bytes, uint8_t* out, size_t room) {
  return bytes.size() > room ? 0 : bytes.copy(reinterpret_cast<char*>(out), room);
}

}  // namespace

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("TARGET");
  for (const ef::fuzz::Target* target : ef::fuzz::all_targets()) {
    if (name && target->name == name) chosen_target = target;
  }
  ef::fuzz::require(chosen_target, "the environment variable TARGET names a target");
  ef::fuzz::begin(*chosen_target);
  ef::make_folders("../corpus");
  int number = 0;
  for (const std::string& seed : chosen_target->seeds()) {
    ef::fuzz::put_file("../corpus/seed-" + std::to_string(number++), seed);
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ef::fuzz::run(*chosen_target, input_text(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (!chosen_target->has_json_header || seed % 8 == 0) return LLVMFuzzerMutate(data, size, room);
  // Earlier inputs lend their words and lists.
  static std::string donors[64];
  const std::string_view file = input_text(data, size);
  const std::string changed =
      ef::fuzz::mutate_json_header(file, seed % 2 == 0 ? file : donors[seed / 8 % 64], seed);
  if (seed % 64 == 1) donors[seed / 512 % 64] = file;
  const size_t written = copy_if_it_fits(changed, data, room);
  return written > 0 ? written : LLVMFuzzerMutate(data, size, room);
}
}
