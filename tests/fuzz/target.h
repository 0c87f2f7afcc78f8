// A target gives any bytes to a family of readers. They may raise ef::Error. Whatever else happens
// (a crash, a hang, a leak, another exception, a huge allocation) is a fault.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "eagerflow/core/nest.h"

namespace ef::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  /// Sound inputs, mostly from the library's own writers.
  Seeds (*seeds)();
  /// Whether inputs are safetensors files, which mutate_json_header() can change.
  bool has_json_header = false;
};

extern const Target kTextFiles, kRecords, kImages, kCheckpoints, kSavedModels, kStrings;
std::span<const Target* const> all_targets();

/// Makes a folder for the target's files, and works in it from then on.
void begin(const Target& target);
void run(const Target& target, std::string_view input);

/// Whether `read` ended without an error. Lack of memory is a fault, and is thrown on.
bool attempt(FunctionRef<void()> read);
/// Aborts unless it holds.
void require(bool holds, const char* claim);
/// Takes the input's last byte, or gives 0.
unsigned take_choice(std::string_view& input);
/// Writes a file, quickly rather than safely, and returns its name.
std::string put_file(const std::string& name, std::string_view bytes);
/// A hash of the values, or of the ends of large ones. Making it shows them to the sanitizer.
uint64_t digest(const Nest& values);

/// Changes one value in a safetensors file's header, or in the JSON text inside its strings, and
/// keeps the syntax and the header's length right. New words and lists come from `donor`. The
/// result is empty if nothing was found to change.
std::string mutate_json_header(std::string_view file, std::string_view donor, unsigned seed);

}  // namespace ef::fuzz
