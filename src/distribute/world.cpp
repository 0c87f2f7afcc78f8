#include "distribute/world.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/runtime/context.h"

namespace ef {
namespace {

/// Large enough to hide a message's latency, and small enough that MPI adds it up in the cache.
constexpr int64_t kBucketBytes = 1 << 20;
constexpr int64_t kLargestMessage = 1 << 30;
/// The purpose of the meeting at exit. All others are positive.
constexpr int64_t kLeaving = 0;

uint64_t fingerprint(std::string_view bytes, uint64_t before = 0) {
  return std::hash<std::string_view>()(bytes) ^ (before * 0x9E3779B97F4A7C15 + 1);
}

int64_t as_positive(uint64_t hash) { return static_cast<int64_t>(hash >> 2) + 1; }

void append_word(std::string& bytes, int64_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), sizeof(word));
}

void append_type(std::string& bytes, const Tensor& tensor) {
  append_word(bytes, tensor.defined() ? tensor.rank() : -1);
  if (!tensor.defined()) return;
  append_word(bytes, static_cast<int64_t>(tensor.dtype()));
  for (const int64_t size : tensor.shape().values()) append_word(bytes, size);
}

std::string tensors_as_bytes(Inputs tensors) {
  std::string bytes;
  for (const Tensor& given : tensors) {
    const Tensor tensor = given.defined() ? given.computed() : given;
    append_type(bytes, tensor);
    if (!tensor.defined() || tensor.size() == 0) continue;
    if (tensor.dtype() != DType::String) {
      bytes.append(tensor.view().as<const char>(), tensor.view().bytes());
      continue;
    }
    for (const std::string_view text : tensor.values<std::string_view>()) {
      append_word(bytes, std::ssize(text));
      bytes.append(text);
    }
  }
  return bytes;
}

std::vector<Tensor> tensors_from_bytes(std::string_view bytes) {
  const auto take = [&](size_t count) {
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
  };
  const auto take_word = [&] {
    int64_t word = 0;
    std::memcpy(&word, take(sizeof(word)).data(), sizeof(word));
    return word;
  };
  std::vector<Tensor> tensors;
  while (!bytes.empty()) {
    Tensor& tensor = tensors.emplace_back();
    const int64_t rank = take_word();
    if (rank < 0) continue;
    const auto dtype = static_cast<DType>(take_word());
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(take_word());
    const int64_t count = shape.size().value();
    if (dtype != DType::String) {
      tensor = Tensor::copy_of(dtype, shape, take(count * item_size(dtype)).data());
      continue;
    }
    std::vector<std::string_view> texts(count);
    for (std::string_view& text : texts) text = take(take_word());
    tensor = Tensor::copy_of(dtype, shape, texts.data());
  }
  return tensors;
}

/// The dtype in which MPI adds up tensors of this dtype.
DType summed_as(std::string_view what, DType dtype) {
  if (!is_numeric(dtype)) fail("{}: only numbers can be added up, not {}.", what, dtype);
  return is_integer(dtype) ? int64 : dtype == float64 ? float64 : float32;
}

/// Tensors of one dtype that lie end to end in one block, each on a cache line of its own.
struct PackedSums {
  static int64_t room_for(const Tensor& tensor) { return (tensor.size() + 15) / 16 * 16; }

  DType dtype;
  int64_t count = 0;
  Tensor block;
};

}  // namespace

World& World::join() {
  static World* const world = new World;
  return *world;
}

void World::wait(MpiLibrary::Word request) const {
  // Giving up the core costs a whole time slice if anything else runs, so a short wait spins. A
  // long one, as for a chief that saves, sleeps.
  constexpr int kBusyPolls = 50'000;
  constexpr int kPauseMicroseconds = 50;
  for (int64_t polls = 0; !mpi_.done(request); ++polls) {
    if (polls >= kBusyPolls) {
      usleep(kPauseMicroseconds);
    } else if (!has_own_core_) {
      sched_yield();
    }
  }
}

World::Meeting World::try_to_meet(int64_t purpose, int64_t value) {
  int64_t words[] = {purpose, -purpose, value};
  wait(mpi_.start_all_reduce(words, std::size(words), int64, MpiLibrary::Combine::Max));
  broken_ = words[0] != -words[1];
  return {!broken_, words[1] == kLeaving, words[2]};
}

int64_t World::meet(std::string_view what, uint64_t detail, int64_t value) {
  if (broken_) fail(ErrorKind::Runtime, "{}: the ranks have lost step with each other.", what);
  const Meeting meeting = try_to_meet(as_positive(fingerprint(what, detail)), value);
  if (meeting.agreed) return meeting.largest;
  fail(ErrorKind::Runtime,
       "{}: rank {} is here, but another {}. All ranks must make the same variables, and run the "
       "same steps on the same number of batches.",
       what, rank(),
       meeting.rank_left ? "has exited" : "is somewhere else, or has tensors of other shapes");
}

int64_t World::largest(std::string_view what, int64_t value) {
  const BlockingRegion waiting;
  const std::lock_guard lock(mutex_);
  return meet(what, 0, value);
}

bool World::all_equal(std::string_view what, Inputs values) {
  const int64_t own = as_positive(fingerprint(tensors_as_bytes(values)));
  const bool differs = largest(what, own) != own;
  return largest(what, differs) == 0;
}

std::vector<Tensor> World::sum(std::string_view what, Inputs values, bool contributes) {
  const UnobservedScope no_tapes;
  std::vector<Tensor> sums(values.size());
  std::string types;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].defined()) sums[i] = cast(values[i], summed_as(what, values[i].dtype()));
    append_type(types, sums[i]);
  }
  PackedSums packs[] = {{float32}, {float64}, {int64}};
  for (PackedSums& pack : packs) {
    for (Tensor& own : sums) {
      if (!own.defined() || own.dtype() != pack.dtype) continue;
      own = own.computed();
      pack.count += PackedSums::room_for(own);
    }
    if (pack.count > 0) pack.block = Tensor::empty(pack.dtype, {pack.count});
  }
  {
    const BlockingRegion waiting;
    const std::lock_guard lock(mutex_);
    meet(what, fingerprint(types));
    std::vector<MpiLibrary::Word> requests;
    for (PackedSums& pack : packs) {
      if (pack.count == 0) continue;
      const auto item = static_cast<int64_t>(item_size(pack.dtype));
      char* const start = pack.block.mutable_data<char>();
      int64_t filled = 0;
      int64_t sent = 0;
      // Each bucket leaves as soon as it is full.
      const auto send = [&](int64_t least) {
        while (filled - sent >= least) {
          const int64_t bytes = std::min(filled - sent, kBucketBytes);
          requests.push_back(mpi_.start_all_reduce(start + sent, static_cast<int>(bytes / item),
                                                   pack.dtype, MpiLibrary::Combine::Sum));
          sent += bytes;
        }
      };
      for (Tensor& own : sums) {
        if (!own.defined() || own.dtype() != pack.dtype || own.size() == 0) continue;
        const int64_t room = PackedSums::room_for(own) * item;
        const int64_t bytes = contributes ? own.size() * item : 0;
        std::memcpy(start + filled, own.view().data, bytes);
        std::memset(start + filled + bytes, 0, room - bytes);
        own = Tensor::share(pack.dtype, own.shape(), pack.block.storage()->buffer, start + filled);
        filled += room;
        send(kBucketBytes);
      }
      send(1);
    }
    for (const MpiLibrary::Word request : requests) wait(request);
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (sums[i].defined()) sums[i] = cast(sums[i], values[i].dtype());
  }
  return sums;
}

std::vector<Tensor> World::broadcast(std::string_view what, Inputs values, int root) {
  std::string bytes = rank() == root ? tensors_as_bytes(values) : std::string();
  {
    const BlockingRegion waiting;
    const std::lock_guard lock(mutex_);
    const int64_t total = meet(what, values.size() * size() + root, std::ssize(bytes));
    bytes.resize(total);
    for (int64_t sent = 0; sent < total; sent += kLargestMessage) {
      const auto count = static_cast<int>(std::min(total - sent, kLargestMessage));
      wait(mpi_.start_broadcast(bytes.data() + sent, count, root));
    }
  }
  return tensors_from_bytes(bytes);
}

std::vector<Tensor> World::gather(std::string_view what, const Tensor& value) {
  std::vector<Tensor> parts;
  parts.reserve(size());
  for (int root = 0; root < size(); ++root) parts.push_back(broadcast(what, {&value, 1}, root)[0]);
  return parts;
}

bool World::leave() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || broken_) return false;
  if (!try_to_meet(kLeaving, 0).agreed) return false;
  mpi_.finalize();
  return true;
}

}  // namespace ef
