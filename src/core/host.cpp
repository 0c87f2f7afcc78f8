#include "eagerflow/core/host.h"

#include <cstdio>

namespace ef {
namespace {

constinit Host* installed_host = nullptr;

}  // namespace

void Host::report(std::string_view message) {
  write("Eagerflow: " + std::string(message) + "\n", true);
}

void Host::write(std::string_view text, bool to_error_stream) {
  std::FILE* stream = to_error_stream ? stderr : stdout;
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

Host& host() {
  if (installed_host) return *installed_host;
  static Host* const plain = new Host();  // outlives static destructors that still run ops
  return *plain;
}

void set_host(Host& host) { installed_host = &host; }

}  // namespace ef
