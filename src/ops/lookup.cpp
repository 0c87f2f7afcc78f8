#include "eagerflow/ops/lookup.h"

#include <farmhash.h>
#include <algorithm>

#include <bit>
#include <cstring>
#include <limits>

#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"

namespace ef {
namespace {

uint64_t hash_of_key(std::string_view key) { return util::Fingerprint64(key.data(), key.size()); }
uint64_t hash_of_key(int64_t key) { return static_cast<uint64_t>(key) * 0x9E3779B97F4A7C15; }
uint64_t hash_of_key(double key) { return hash_of_key(std::bit_cast<int64_t>(key + 0.0)); }

/// Keys of the three kinds that an index holds, which lose nothing of the others.
Tensor as_wide_keys(const Tensor& x) {
  return x.dtype() == DType::String ? x : cast(x, is_floating(x.dtype()) ? float64 : int64);
}

template <class Visitor>
void visit_key_type(DType dtype, const Visitor& visitor) {
  if (dtype == DType::String) return visitor(std::string_view());
  return dtype == float64 ? visitor(double{}) : visitor(int64_t{});
}

/// Open addressing. A slot holds a position in `keys` or -1, and at most half of them are taken.
template <class Key>
size_t slot_for(Key key, const Key* keys, std::span<const int32_t> slots) {
  size_t slot = hash_of_key(key) >> (64 - std::countr_zero(slots.size()));
  while (slots[slot] >= 0 && keys[slots[slot]] != key) slot = (slot + 1) & (slots.size() - 1);
  return slot;
}

/// Indexes `keys`, and tells `found` each one's position and that of the first that equals it.
template <class Found>
Tensor index_slots(const View& keys, const Found& found) {
  const int64_t count = keys.count();
  if (count > std::numeric_limits<int32_t>::max()) fail("{} keys are too many to index.", count);
  const auto size = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * count + 2));
  Tensor result = Tensor::empty(int32, {size});
  const std::span<int32_t> slots(result.mutable_data<int32_t>(), size);
  std::memset(slots.data(), 0xFF, slots.size_bytes());
  visit_key_type(keys.dtype, [&]<class Key>(Key) {
    const Key* items = keys.as<const Key>();
    for (int32_t i = 0; i < count; ++i) {
      // NaN equals nothing, and many of them would make one long run of slots.
      if (items[i] != items[i]) {  // NOLINT(misc-redundant-expression)
        found(i, i);
        continue;
      }
      int32_t& first = slots[slot_for<Key>(items[i], items, slots)];
      if (first < 0) first = i;
      found(i, first);
    }
  });
  return result;
}

/// Inputs: the queries, the keys and their slots.
constexpr Primitive kFindKeys{
    .name = "find_keys",
    .infer = [](Inputs inputs, const Attrs&,
                OutputTypes& outputs) { outputs.emplace_back(int64, inputs[0].shape()); },
    .kernel =
        [](const KernelCall& call) {
          const std::span slots(call.inputs[2].as<const int32_t>(), call.inputs[2].count());
          parallel_for(call.outputs[0].count(), 10, [&](int64_t begin, int64_t end) {
            visit_key_type(call.inputs[0].dtype, [&]<class Key>(Key) {
              for (int64_t i = begin; i < end; ++i) {
                const Key query = call.inputs[0].as<const Key>()[i];
                call.outputs[0].as<int64_t>()[i] =
                    slots[slot_for(query, call.inputs[1].as<const Key>(), slots)];
              }
            });
          });
        },
};

/// Outputs: where each distinct value first appears, and Unique's indices and counts.
constexpr Primitive kUniquePositions{
    .name = "unique_positions",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_rank("unique", "x", inputs[0], 1);
          outputs.emplace_back(int32, Shape{none});
          outputs.emplace_back(int32, Shape{inputs[0].dim(0)});
          outputs.emplace_back(int32, Shape{none});
        },
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      std::vector<int32_t> firsts, counts;
      Tensor indices = Tensor::empty(int32, inputs[0].shape());
      auto* index = indices.mutable_data<int32_t>();
      index_slots(inputs[0].view(), [&](int32_t position, int32_t first) {
        if (position == first) {
          index[first] = static_cast<int32_t>(firsts.size());
          firsts.push_back(first);
          counts.push_back(0);
        }
        ++counts[index[position] = index[first]];
      });
      return {constant(firsts), indices, constant(counts)};
    },
};

template <class T, bool Right>
void search_rows(const KernelCall& call) {
  const int64_t length = call.inputs[0].dim(-1);
  const int64_t per_row = call.inputs[1].dim(-1);
  const double cost = 1 + std::bit_width(static_cast<uint64_t>(length));
  parallel_for(call.outputs[0].count(), cost, [&](int64_t begin, int64_t end) {
    // Searches go in step, so that each one's loads hide the wait for the others'.
    constexpr int64_t kTogether = 64;
    while (begin < end) {
      const int64_t count = std::min({kTogether, end - begin, per_row - begin % per_row});
      const T* row = call.inputs[0].as<const T>() + begin / per_row * length;
      const T* values = call.inputs[1].as<const T>() + begin;
      int64_t lows[kTogether] = {};
      const auto advance = [&](int64_t step) {
        for (int64_t i = 0; i < count; ++i) {
          const T met = row[lows[i] + step - 1];
          lows[i] += step & -int64_t{Right ? !(values[i] < met) : met < values[i]};
        }
      };
      for (int64_t left = length; left > 1; left -= left / 2) advance(left / 2);
      if (length > 0) advance(1);
      std::copy_n(lows, count, call.outputs[0].as<int64_t>() + begin);
      begin += count;
    }
  });
}

constexpr Primitive kSearchSorted{
    .name = "searchsorted",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          const Shape &a = inputs[0].shape(), &b = inputs[1].shape();
          if (a.rank() == 0 || a.rank() != b.rank() ||
              !compatible(a.subshape(0, a.rank() - 1), b.subshape(0, b.rank() - 1))) {
            fail("searchsorted: {} and {} must agree in all but their last axis.", a, b);
          }
          outputs.emplace_back(int64, b);
        },
    .kernel =
        [](const KernelCall& call) {
          const auto search = [&]<class T>(T) {
            call.attrs[0] != 0 ? search_rows<T, true>(call) : search_rows<T, false>(call);
          };
          const DType dtype = call.inputs[0].dtype;
          dtype == int64 ? search(int64_t{}) : visit_float(dtype, search);
        },
};

}  // namespace

KeyIndex::KeyIndex(const Tensor& keys) {
  check_rank("lookup", "the keys", keys, 1);
  keys_ = as_wide_keys(keys).computed();
  slots_ = index_slots(keys_.view(), [](int32_t, int32_t) {});
}

Tensor KeyIndex::find(const Tensor& queries) const {
  const Tensor wide = as_wide_keys(queries);
  if (wide.dtype() != keys_.dtype()) {
    fail(ErrorKind::Type, "lookup: the keys are {}, but the queries are {}.", keys_.dtype(),
         queries.dtype());
  }
  return dispatch(kFindKeys, {wide, keys_, slots_});
}

StaticHashTable::StaticHashTable(const Tensor& keys, const Tensor& values,
                                 const Tensor& default_value)
    : index_(keys) {
  check_rank("StaticHashTable", "the default value", default_value, 0);
  merge_shapes("StaticHashTable", "the keys and the values", keys.shape(), values.shape());
  default_then_values_ = concat({expand_dims(default_value, 0), values}, 0).computed();
  const Tensor firsts = index_.find(keys);
  const Tensor repeated = squeeze(where(not_equal(firsts, range(0, keys.dim(0), 1, int64))), {1});
  const Tensor again = gather(keys, repeated);
  const Tensor clashes = boolean_mask(again, not_equal(lookup(again), gather(values, repeated)));
  if (clashes.computed().size() > 0) {
    fail(ErrorKind::FailedPrecondition, "StaticHashTable: the keys {} have several values.",
         format_elements(clashes.computed()));
  }
}

Tensor StaticHashTable::lookup(const Tensor& queries) const {
  return gather_unchecked(default_then_values_, index_.find(queries) + 1, 0, 0);
}

Unique unique(const Tensor& x, DType index_type) {
  check_dtype("unique", index_type, kIndexTypes);
  const Outputs parts = dispatch_all(kUniquePositions, {as_wide_keys(x)});
  return {gather_unchecked(x, parts[0], 0, 0), cast(parts[1], index_type),
          cast(parts[2], index_type)};
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right, DType index_type) {
  check_dtype("searchsorted", sorted.dtype(), kNumericTypes & ~dtype_bit(uint64));
  check_same_dtype("searchsorted", sorted, values);
  const auto keys = [](const Tensor& x) { return x.dtype() == float32 ? x : as_wide_keys(x); };
  return cast(dispatch(kSearchSorted, {keys(sorted), keys(values)}, {right}), index_type);
}

}  // namespace ef
