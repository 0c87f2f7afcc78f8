#include "eagerflow/data/batch_source.h"

#include "core/fail.h"

namespace ef {

Batch unpack_batch(const Nest& data) {
  if (data.kind() != Nest::Kind::Tuple) return {data};
  const std::span<const Nest> parts = data.items();
  if (parts.empty() || parts.size() > 3) {
    fail(ErrorKind::Value,
         "A batch must be x, (x,), (x, y) or (x, y, sample_weight), but it is {}. Put several "
         "inputs in a list or a dict.",
         to_string(data));
  }
  return {parts[0], parts.size() > 1 ? parts[1] : Nest(), parts.size() > 2 ? parts[2] : Nest()};
}

Nest pack_batch(Nest x, Nest y, Nest sample_weight) {
  const size_t count = !sample_weight.is_none() ? 3 : !y.is_none() ? 2 : 1;
  if (count == 1 && !x.is_sequence()) return x;
  std::vector<Nest> parts;
  parts.reserve(count);
  parts.push_back(std::move(x));
  if (count > 1) parts.push_back(std::move(y));
  if (count > 2) parts.push_back(std::move(sample_weight));
  return Nest::tuple(std::move(parts));
}

int64_t batch_size_of(const Nest& data) {
  int64_t size = -1;
  data.for_each([&](const Tensor& tensor) {
    if (size < 0 && tensor.shape().length() > 0) size = tensor.dim(0).value_or(1);
  });
  return size < 0 ? 1 : size;
}

}  // namespace ef
