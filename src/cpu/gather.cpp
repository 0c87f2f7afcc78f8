#include "cpu/gather.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/elementwise.h"
#include "cpu/reduce.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

/// Divides [slabs, length] among threads. Calls `body(slab, begin, end)` for each slab's share.
void for_each_stretch(int64_t slabs, int64_t length, double nanoseconds_each,
                      FunctionRef<void(int64_t, int64_t, int64_t)> body) {
  parallel_for(slabs * length, nanoseconds_each, [&](int64_t begin, int64_t end) {
    for (int64_t slab = begin / length; slab * length < end; ++slab) {
      const int64_t first = slab * length;
      body(slab, std::max<int64_t>(begin - first, 0), std::min(end - first, length));
    }
  });
}

/// Each thread owns some rows of the table and takes the slices bound for them, so sums have one
/// order whatever the thread count.
template <class Combine>
void scatter(const GatherLayout& layout, const View& table, const View& indices, const View& picked,
             bool clear, const Combine& combine) {
  if (table.count() == 0) return;
  const size_t bytes = layout.inner * item_size(table.dtype);
  const double picks_per_row = static_cast<double>(layout.picks) / static_cast<double>(layout.rows);
  const double row_cost = copy_nanoseconds(static_cast<double>(bytes));
  const double cost = (clear ? row_cost : 0) + picks_per_row * (2 + 2 * row_cost);
  for_each_stretch(layout.batches * layout.outer, layout.rows, cost,
                   [&](int64_t slab, int64_t begin, int64_t end) {
                     std::byte* rows = table.as<std::byte>() + slab * layout.rows * bytes;
                     const std::byte* slices = picked.as<std::byte>() + slab * layout.picks * bytes;
                     const int64_t first_index = slab / layout.outer * layout.picks;
                     if (clear) std::memset(rows + begin * bytes, 0, (end - begin) * bytes);
                     for (int64_t pick = 0; pick < layout.picks; ++pick) {
                       const int64_t row = index_at(indices, first_index + pick);
                       if (row < begin || row >= end) continue;
                       combine(rows + row * bytes, slices + pick * bytes);
                     }
                   });
}

/// Calls `body` with the indices from `position` on, as their own type.
template <class Body>
void with_indices(const View& indices, int64_t position, const Body& body) {
  if (indices.dtype == int32) return body(indices.as<const int32_t>() + position);
  body(indices.as<const int64_t>() + position);
}

template <class Item, class Index>
void gather_items(const std::byte* table, uint64_t rows, const Index* indices, int64_t count,
                  std::byte* picked) {
  for (int64_t i = 0; i < count; ++i) {
    const auto row = static_cast<uint64_t>(int64_t{indices[i]});
    Item item = 0;
    if (row < rows) [[likely]]
      std::memcpy(&item, table + row * sizeof(Item), sizeof(Item));
    std::memcpy(picked + i * sizeof(Item), &item, sizeof(Item));
  }
}

/// Equal indices in a row add up in a register, instead of each waiting for the last one's store.
template <class T, class Index>
void sum_items(T* table, uint64_t rows, const Index* indices, int64_t count, const T* items) {
  std::fill_n(table, rows, T{0});
  for (int64_t i = 0; i < count;) {
    const Index index = indices[i];
    const auto row = static_cast<uint64_t>(int64_t{index});
    T total = row < rows ? table[row] : 0;
    do total += items[i++];
    while (i < count && indices[i] == index);
    if (row < rows) table[row] = total;
  }
}

/// scatter_sum() for slices of one element. Threads that shared a slab would spend longer on
/// telling whose each index is than on adding.
template <class T>
void scatter_items(const GatherLayout& layout, const View& table, const View& indices,
                   const View& picked) {
  const double cost = static_cast<double>(layout.picks) + 0.1 * static_cast<double>(layout.rows);
  parallel_for(layout.batches * layout.outer, cost, [&](int64_t begin, int64_t end) {
    for (int64_t slab = begin; slab < end; ++slab) {
      with_indices(indices, slab / layout.outer * layout.picks, [&](const auto* own) {
        sum_items(table.as<T>() + slab * layout.rows, layout.rows, own, layout.picks,
                  picked.as<const T>() + slab * layout.picks);
      });
    }
  });
}

using AddSlice = void (*)(void* total, const void* addend, int64_t count);

template <class T>
void add_slice(void* total, const void* addend, int64_t count) {
  if constexpr (std::is_floating_point_v<T>) {
    constexpr int64_t kWorthVectors = 8;
    if (count >= kWorthVectors) return accumulate(dtype_of<T>(), total, addend, count);
  }
  T* sums = static_cast<T*>(total);
  const T* terms = static_cast<const T*>(addend);
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_integral_v<T>) {
      sums[i] = static_cast<T>(static_cast<uint64_t>(sums[i]) + static_cast<uint64_t>(terms[i]));
    } else {
      sums[i] = static_cast<T>(sums[i] + terms[i]);
    }
  }
}

template <class T>
int64_t find_outside(const View& view, int64_t lowest, int64_t limit) {
  const T* indices = view.as<const T>();
  const int64_t count = view.count();
  if (count >= 128) {
    T least, greatest;
    reduce(Reducer::Min, view, ~0U, &least);
    reduce(Reducer::Max, view, ~0U, &greatest);
    if (least >= lowest && greatest < limit) return -1;
  }
  for (int64_t i = 0; i < count; ++i) {
    if (indices[i] < lowest || indices[i] >= limit) return i;
  }
  return -1;
}

}  // namespace

GatherLayout gather_layout(const View& table, const View& indices, int axis, int batch_dims) {
  return {.batches = table.count(0, batch_dims),
          .outer = table.count(batch_dims, axis),
          .rows = table.dim(axis),
          .inner = table.count(axis + 1, table.rank()),
          .picks = indices.count(batch_dims, indices.rank())};
}

void gather(const GatherLayout& layout, const View& table, const View& indices,
            const View& picked) {
  const size_t bytes = layout.inner * item_size(table.dtype);
  const double cost = 1.5 + 2 * copy_nanoseconds(static_cast<double>(bytes));
  for_each_stretch(
      layout.batches * layout.outer, layout.picks, cost,
      [&](int64_t slab, int64_t begin, int64_t end) {
        const std::byte* rows = table.as<std::byte>() + slab * layout.rows * bytes;
        std::byte* slices = picked.as<std::byte>() + slab * layout.picks * bytes;
        const int64_t first_index = slab / layout.outer * layout.picks;
        if (bytes == 4 || bytes == 8) {
          return with_indices(indices, first_index + begin, [&]<class I>(const I* own) {
            (bytes == 4 ? gather_items<uint32_t, I>
                        : gather_items<uint64_t, I>)(rows, layout.rows, own, end - begin,
                                                     slices + begin * bytes);
          });
        }
        for (int64_t pick = begin; pick < end; ++pick) {
          const int64_t row = index_at(indices, first_index + pick);
          if (row >= 0 && row < layout.rows) {
            copy_run(slices + pick * bytes, rows + row * bytes, bytes);
          } else {
            std::memset(slices + pick * bytes, 0, bytes);
          }
        }
      });
}

void scatter_sum(const GatherLayout& layout, const View& table, const View& indices,
                 const View& picked) {
  if (layout.inner == 1) {
    if (table.dtype == float32) return scatter_items<float>(layout, table, indices, picked);
    if (table.dtype == float64) return scatter_items<double>(layout, table, indices, picked);
    if (table.dtype == int32) return scatter_items<uint32_t>(layout, table, indices, picked);
    if (table.dtype == int64) return scatter_items<uint64_t>(layout, table, indices, picked);
  }
  const AddSlice add =
      visit_dtype(table.dtype, []<class T>(T) -> AddSlice { return add_slice<T>; });
  scatter(layout, table, indices, picked, true,
          [&](std::byte* row, const std::byte* slice) { add(row, slice, layout.inner); });
}

void scatter_replace(const GatherLayout& layout, const View& table, const View& indices,
                     const View& picked) {
  const size_t bytes = layout.inner * item_size(table.dtype);
  scatter(layout, table, indices, picked, false,
          [&](std::byte* row, const std::byte* slice) { copy_run(row, slice, bytes); });
}

int64_t find_index_outside(const View& indices, int64_t lowest, int64_t limit) {
  return (indices.dtype == int32 ? find_outside<int32_t> : find_outside<int64_t>)(indices, lowest,
                                                                                  limit);
}

}  // namespace ef::cpu
