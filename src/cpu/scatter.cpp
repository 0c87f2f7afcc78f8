#include "cpu/scatter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/allocator.h"
#include "cpu/copy.h"
#include "cpu/element_op.h"
#include "cpu/elementwise.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

double slice_nanoseconds(const GatherLayout& layout, DType dtype) {
  return copy_nanoseconds(static_cast<double>(layout.inner * item_size(dtype)));
}

/// Each thread owns some rows of the table, and takes the slices bound for them.
template <class Combine>
void scatter_to_own_rows(const GatherLayout& layout, const View& table, const View& indices,
                         const View& picked, bool clear, const Combine& combine) {
  if (table.count() == 0) return;
  const size_t bytes = layout.inner * item_size(table.dtype);
  const double picks_per_row = static_cast<double>(layout.picks) / static_cast<double>(layout.rows);
  const double row_cost = slice_nanoseconds(layout, table.dtype);
  const double cost = (clear ? row_cost : 0) + picks_per_row * (2 + 2 * row_cost);
  for_each_stretch(layout.batches * layout.outer, layout.rows, cost,
                   [&](int64_t slab, int64_t begin, int64_t end) {
                     std::byte* rows = table.as<std::byte>() + slab * layout.rows * bytes;
                     const std::byte* slices = picked.as<std::byte>() + slab * layout.picks * bytes;
                     if (clear) std::memset(rows + begin * bytes, 0, (end - begin) * bytes);
                     with_indices(
                         indices, slab / layout.outer * layout.picks, [&](const auto* own) {
                           for (int64_t pick = 0, count = layout.picks; pick < count; ++pick) {
                             const int64_t row = own[pick];
                             if (row >= begin && row < end)
                               combine(rows + row * bytes, slices + pick * bytes);
                           }
                         });
                   });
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

/// For slices of one element. Threads that shared a slab would spend longer on telling whose each
/// index is than on adding.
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

/// The type in which integers wrap around.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

/// A shorter row is done before a call would have found its vector loop.
constexpr int64_t kWorthVectors = 8;

using AddSlice = void (*)(void* total, const void* addend, int64_t count);

template <class T>
void add_slice(void* total, const void* addend, int64_t count) {
  if constexpr (std::is_floating_point_v<T>) {
    if (count >= kWorthVectors) return accumulate(dtype_of<T>(), total, addend, count);
  }
  T* sums = static_cast<T*>(total);
  const T* terms = static_cast<const T*>(addend);
  for (int64_t i = 0; i < count; ++i) {
    sums[i] = static_cast<T>(Wrapping<T>(sums[i]) + Wrapping<T>(terms[i]));
  }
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
  scatter_to_own_rows(
      layout, table, indices, picked, true,
      [&](std::byte* row, const std::byte* slice) { add(row, slice, layout.inner); });
}

/// For Max, Min and Product.
template <class T>
void scatter_combine(Reducer reducer, const GatherLayout& layout, T* table, const View& indices,
                     const T* slices) {
  const auto rows = static_cast<uint64_t>(layout.rows);
  const int64_t width = layout.inner, count = layout.picks;
  const auto combine = [&](ElementOp op, T start, const auto& update) {
    std::fill_n(table, rows * width, start);
    with_indices(indices, 0, [&](const auto* own) {
      for (int64_t pick = 0; pick < count; ++pick) {
        const auto row = static_cast<uint64_t>(int64_t{own[pick]});
        if (row >= rows) continue;
        if (width == 1) {
          update(table[row], slices[pick]);
        } else if (width < kWorthVectors) {
          for (int64_t i = 0; i < width; ++i)
            update(table[row * width + i], slices[pick * width + i]);
        } else {
          combine_into(op, dtype_of<T>(), table + row * width, slices + pick * width, width);
        }
      }
    });
  };
  // A NaN wins, and is then never replaced.
  if (reducer == Reducer::Max) {
    combine(ElementOp::Maximum, std::numeric_limits<T>::lowest(),
            [](T& best, T x) { best = std::isnan(x) ? x : std::max(best, x); });
  } else if (reducer == Reducer::Min) {
    combine(ElementOp::Minimum, std::numeric_limits<T>::max(),
            [](T& best, T x) { best = std::isnan(x) ? x : std::min(best, x); });
  } else {
    combine(ElementOp::Multiply, 1, [](T& product, T x) {
      product = static_cast<T>(Wrapping<T>(product) * Wrapping<T>(x));
    });
  }
}

void scatter_in_order(Reducer reducer, const GatherLayout& layout, const View& table,
                      const View& indices, const View& picked) {
  if (reducer == Reducer::Sum) return scatter_sum(layout, table, indices, picked);
  visit_reducible(table.dtype, [&]<class T>(T) {
    scatter_combine(reducer, layout, table.as<T>(), indices, picked.as<const T>());
  });
}

/// Many slices bound for few rows go in runs, each to a table of its own. That keeps long sums
/// accurate, and gives each thread indices of its own. A power of two divides evenly among them.
int64_t count_runs(const GatherLayout& layout, DType dtype) {
  constexpr int64_t kShortestRun = 4096, kPicksPerRow = 32;
  const bool reducible = dtype == float32 || dtype == float64 || dtype == int32 || dtype == int64;
  if (!reducible || layout.batches * layout.outer != 1 || layout.rows * layout.inner == 0) return 1;
  const int64_t runs =
      std::min(layout.picks / kShortestRun, layout.picks / kPicksPerRow / layout.rows);
  return runs > 1 ? static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(runs))) : 1;
}

}  // namespace

void scatter_reduce(Reducer reducer, const GatherLayout& layout, const View& table,
                    const View& indices, const View& picked) {
  const int64_t runs = count_runs(layout, table.dtype);
  if (runs == 1) return scatter_in_order(reducer, layout, table, indices, picked);

  const int64_t sizes[] = {runs, table.count()};
  const Scratch<std::byte> memory(runs * static_cast<int64_t>(table.bytes()));
  const View tables{memory.data(), table.dtype, sizes};
  const auto from = [](View view, int64_t element) {
    view.data = view.as<std::byte>() + element * item_size(view.dtype);
    return view;
  };
  const int64_t length = layout.picks / runs;
  const double cost =
      static_cast<double>(length) * (1 + 2 * slice_nanoseconds(layout, table.dtype));
  parallel_for(runs, cost, [&](int64_t begin, int64_t end) {
    for (int64_t run = begin; run < end; ++run) {
      const int64_t first = run * length;
      GatherLayout part = layout;
      part.picks = run + 1 < runs ? length : layout.picks - first;
      const View own{from(tables, run * table.count()).data, table.dtype, table.sizes};
      scatter_in_order(reducer, part, own, from(indices, first),
                       from(picked, first * layout.inner));
    }
  });
  reduce(reducer, tables, 0b1, table.data);
}

void scatter_replace(const GatherLayout& layout, const View& table, const View& indices,
                     const View& picked) {
  const size_t bytes = layout.inner * item_size(table.dtype);
  const auto replace = [&](auto length) {
    scatter_to_own_rows(
        layout, table, indices, picked, false,
        [length](std::byte* row, const std::byte* slice) { copy_run(row, slice, length); });
  };
  if (bytes == 4) return replace(std::integral_constant<size_t, 4>());
  if (bytes == 8) return replace(std::integral_constant<size_t, 8>());
  replace(bytes);
}

}  // namespace ef::cpu
