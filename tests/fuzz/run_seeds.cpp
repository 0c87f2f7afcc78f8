// Runs each target on its seeds, without a fuzzer.
#include "target.h"

int main() {
  using namespace ef::fuzz;
  for (const Target* target : all_targets()) {
    begin(*target);
    const Seeds seeds = target->seeds();
    require(!seeds.empty(), "each target has seeds");
    for (const std::string& seed : seeds) run(*target, seed);
  }
}
