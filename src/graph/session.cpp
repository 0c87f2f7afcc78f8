#include "eagerflow/graph/session.h"

#include <algorithm>
#include <mutex>

#include "core/fail.h"
#include "eagerflow/runtime/step.h"
#include "graph/internal.h"

namespace ef {
namespace {

struct SessionEntry {
  SessionEntry(Inputs fed, Inputs fetches) : program(fed, fetches, {}, Program::Unfed::Capture) {
    if (!program.captures().empty()) {
      fail("You must feed a value for {}.", describe_placeholder(program.captures()[0]));
    }
  }

  bool serves(Inputs fed, Inputs fetches) const {
    return std::ranges::equal(fed, program.inputs(), {}, key_of, key_of) &&
           std::ranges::equal(fetches, program.outputs(), {}, key_of, key_of);
  }

  Program program;
  StepLog log;
};

void check_feed(const Tensor& fed, const Tensor& value) {
  if (value.is_symbolic()) {
    fail(ErrorKind::Type, "Session.run: a symbolic tensor cannot be the value of a feed.");
  }
  if (value.dtype() == fed.dtype() && compatible(value.shape(), fed.shape())) return;
  fail(value.dtype() == fed.dtype() ? ErrorKind::Value : ErrorKind::Type,
       "Cannot feed a {} value of shape {} for the tensor '{}', which is {} with shape {}.",
       value.dtype(), value.shape(), fed.is_symbolic() ? name_of(*node_of(fed)) : "constant",
       fed.dtype(), fed.shape());
}

}  // namespace

struct Session::Cache {
  static constexpr size_t kCapacity = 64;

  std::shared_ptr<SessionEntry> entry_for(Inputs fed, Inputs fetches) {
    std::shared_ptr<SessionEntry> evicted;  // freeing a node may run host code: not under the lock
    const std::lock_guard lock(mutex);
    auto found = std::ranges::find_if(
        entries, [&](const auto& entry) { return entry->serves(fed, fetches); });
    if (found == entries.end()) {
      entries.push_back(std::make_shared<SessionEntry>(fed, fetches));
      found = entries.end() - 1;
    }
    std::rotate(entries.begin(), found, found + 1);
    if (entries.size() > kCapacity) {
      evicted = std::move(entries.back());
      entries.pop_back();
    }
    return entries.front();
  }

  std::mutex mutex;
  /// The most recently used first.
  std::vector<std::shared_ptr<SessionEntry>> entries;
};

Session::Session() : cache_(std::make_unique<Cache>()) {}

Session::~Session() = default;

std::vector<Tensor> Session::run(const std::vector<Tensor>& fetches, const std::vector<Tensor>& fed,
                                 const std::vector<Tensor>& values) {
  for (const std::vector<Tensor>* tensors : {&fetches, &fed, &values}) {
    if (!std::ranges::all_of(*tensors, &Tensor::defined)) {
      fail(ErrorKind::Type, "Session.run: every fetch and feed has to be a tensor.");
    }
  }
  if (fed.size() != values.size()) {
    fail(ErrorKind::Value, "Session.run: {} tensors are fed with {} values.", fed.size(),
         values.size());
  }
  for (size_t i = 0; i < fed.size(); ++i) check_feed(fed[i], values[i]);
  const std::shared_ptr<SessionEntry> entry = cache_->entry_for(fed, fetches);
  const UnobservedScope unobserved;
  const Outputs results =
      call_inside<Step>([&] { return entry->program.run(values); }, &entry->log);
  return {results.begin(), results.end()};
}

}  // namespace ef
