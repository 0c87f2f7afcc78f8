#include "cpu/gather.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/reduce.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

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

void for_each_stretch(int64_t slabs, int64_t length, double nanoseconds_each,
                      FunctionRef<void(int64_t, int64_t, int64_t)> body) {
  parallel_for(slabs * length, nanoseconds_each, [&](int64_t begin, int64_t end) {
    for (int64_t slab = begin / length; slab * length < end; ++slab) {
      const int64_t first = slab * length;
      body(slab, std::max<int64_t>(begin - first, 0), std::min(end - first, length));
    }
  });
}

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

int64_t find_index_outside(const View& indices, int64_t lowest, int64_t limit) {
  return (indices.dtype == int32 ? find_outside<int32_t> : find_outside<int64_t>)(indices, lowest,
                                                                                  limit);
}

}  // namespace ef::cpu
