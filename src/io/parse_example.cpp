// Reading features into tensors. A feature has one cell for each example of a batch, or for each
// step of a feature list; both are read alike.
//
// A primitive's inputs are the serialized messages, the features' names, and a prototype for each
// feature. A prototype has the feature's dtype, and its shape after a first axis. That axis has
// size 1 if it holds a default, else 0. The fixed-length features come first, then the sequences,
// then the sparse ones; the attrs count the first two kinds.
#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/storage.h"
#include "eagerflow/io/example.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/ops/sparse.h"
#include "io/operands.h"
#include "io/wire.h"

namespace ef::io {
namespace {

using FeatureKind = FeatureSpec::Kind;
constexpr size_t kFirstPrototype = 2;

FeatureKind kind_of_feature(const Attrs& attrs, int64_t index) {
  if (index < attrs[0]) return FeatureKind::FixedLength;
  return index < attrs[0] + attrs[1] ? FeatureKind::Sequence : FeatureKind::Sparse;
}

Shape block_shape(const Tensor& prototype) {
  return prototype.shape().subshape(1, prototype.rank());
}

/// `cells` is the shape of each feature's cells.
void infer_features(Inputs inputs, const Attrs& attrs, const Shape& cells, OutputTypes& outputs) {
  for (size_t i = 0; i < inputs.size() - kFirstPrototype; ++i) {
    const Tensor& prototype = inputs[kFirstPrototype + i];
    const FeatureKind kind = kind_of_feature(attrs, i);
    if (kind == FeatureKind::Sparse) {
      const Dim rank = cells.has_rank() ? cells.rank() + 1 : none;
      outputs.push_back({int64, {none, rank}});
      outputs.push_back({prototype.dtype(), {none}});
      outputs.push_back({int64, {rank}});
    } else {
      const Shape front = kind == FeatureKind::Sequence ? joined_shape(cells, {none}) : cells;
      outputs.push_back({prototype.dtype(), joined_shape(front, block_shape(prototype))});
    }
  }
}

/// One feature's values, cell by cell.
class FeatureColumn {
 public:
  /// `cell_name` is what messages call a cell, if there may be several.
  FeatureColumn(std::string_view name, const Tensor& prototype, const char* cell_name)
      : name_(name), prototype_(&prototype), cell_name_(cell_name), values_(prototype.dtype()) {}

  /// No bytes stand for a feature that is absent.
  void add_cell(std::string_view feature) {
    const std::optional<ListMessage> list = list_in_feature(feature);
    if (list && list->dtype != prototype_->dtype()) {
      fail_on_cell(counts_.size(), fmt::format("holds {} values, but {} ones were asked for",
                                               list->dtype, prototype_->dtype()));
    }
    const int64_t before = values_.count();
    if (list) values_.append(list->bytes);
    counts_.push_back(list ? values_.count() - before : kAbsent);
  }

  void finish(FeatureKind kind, const Shape& cells, Outputs& outputs) const {
    if (kind == FeatureKind::Sparse) return finish_sparse(cells, outputs);
    const Shape block = block_shape(*prototype_);
    const int64_t size = block.size().value();
    const int64_t blocks = kind == FeatureKind::Sequence ? most_blocks(size) : check_fixed(size);
    const Shape front = kind == FeatureKind::Sequence ? joined_shape(cells, {blocks}) : cells;
    outputs.push_back(padded(joined_shape(front, block), blocks * size));
  }

 private:
  static constexpr int64_t kAbsent = -1;

  [[noreturn]] void fail_on_cell(size_t cell, const std::string& cause) const {
    fail("parse_example: the feature {}{} {}.", excerpt_of(name_),
         cell_name_ ? fmt::format(" of {} {}", cell_name_, cell) : "", cause);
  }

  int64_t check_fixed(int64_t size) const {
    for (size_t cell = 0; cell < counts_.size(); ++cell) {
      if (counts_[cell] == kAbsent && prototype_->dim(0) == 0) {
        fail_on_cell(cell, "is missing, and has no `default_value`");
      }
      if (counts_[cell] == kAbsent || counts_[cell] == size) continue;
      fail_on_cell(cell, fmt::format("has {} values, but the shape {} needs {}", counts_[cell],
                                     block_shape(*prototype_), size));
    }
    return 1;
  }

  int64_t most_blocks(int64_t size) const {
    int64_t most = 0;
    for (size_t cell = 0; cell < counts_.size(); ++cell) {
      if (counts_[cell] <= 0) continue;
      if (size == 0 || counts_[cell] % size != 0) {
        fail_on_cell(cell, fmt::format("has {} values, which do not make blocks of shape {}",
                                       counts_[cell], block_shape(*prototype_)));
      }
      most = std::max(most, counts_[cell] / size);
    }
    return most;
  }

  /// Each cell's values, and then copies of the prototype up to `width` values.
  Tensor padded(const Shape& shape, int64_t width) const {
    const View filler = prototype_->view();
    Tensor result = Tensor::empty(filler.dtype, shape);
    const size_t item = item_size(filler.dtype);
    const char* in = values_.data();
    char* out = result.mutable_data<char>();
    for (const int64_t count : counts_) {
      char* const end = out + width * item;
      const size_t bytes = std::max<int64_t>(count, 0) * item;
      out = std::copy_n(in, bytes, out);
      in += bytes;
      while (out < end) out = std::copy_n(filler.as<const char>(), filler.bytes(), out);
    }
    if (filler.dtype == DType::String) own_strings(*result.storage());
    return result;
  }

  void finish_sparse(const Shape& cells, Outputs& outputs) const {
    Tensor indices = Tensor::empty(int64, {values_.count(), cells.rank() + 1});
    auto* index = indices.mutable_data<int64_t>();
    for (size_t cell = 0; cell < counts_.size(); ++cell) {
      for (int64_t i = 0; i < counts_[cell]; ++i) {
        if (cells.rank() > 0) *index++ = static_cast<int64_t>(cell);
        *index++ = i;
      }
    }
    outputs.push_back(indices);
    outputs.push_back(values_.tensor({values_.count()}));
    outputs.push_back(constant(joined_shape(cells, {most_blocks(1)}).values()));
  }

  std::string_view name_;
  const Tensor* prototype_;
  const char* cell_name_;
  ListValues values_;
  std::vector<int64_t> counts_;
};

/// Finds the last value of each name in the map that is field `tag`. An absent one has null data.
void find_entries(std::string_view message, uint32_t tag, std::span<const std::string_view> names,
                  std::vector<std::string_view>& found) {
  found.assign(names.size(), {});
  size_t next = 0;
  for_each_field(message, tag, [&](std::string_view map) {
    for_each_entry(map, [&](std::string_view key, std::string_view value) {
      // Keys often come in the order of the names, so the search goes on from the last match.
      for (size_t tried = 0; tried < names.size(); ++tried) {
        const size_t index = next;
        if (++next == names.size()) next = 0;
        if (names[index] != key) continue;
        found[index] = value;
        break;
      }
    });
  });
}

Outputs parse_examples(Inputs inputs, const Attrs& attrs) {
  const Shape& cells = inputs[0].shape();
  const auto names = strings_in(inputs[1]);
  std::vector<FeatureColumn> columns;
  columns.reserve(names.size());
  for (const std::string_view name : names) {
    columns.emplace_back(name, inputs[kFirstPrototype + columns.size()],
                         cells.rank() > 0 ? "example" : nullptr);
  }
  std::vector<std::string_view> found;
  for (const std::string_view example : strings_in(inputs[0])) {
    try {
      find_entries(example, 1, names, found);
      for (size_t i = 0; i < names.size(); ++i) columns[i].add_cell(found[i]);
    } catch (const protozero::exception&) {
      fail("parse_example: {} is not a serialized Example.", excerpt_of(example));
    }
  }
  Outputs outputs;
  for (size_t i = 0; i < names.size(); ++i) {
    columns[i].finish(kind_of_feature(attrs, i), cells, outputs);
  }
  return outputs;
}

constexpr Primitive kParseExample{
    .name = "parse_example",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          require_strings("parse_example", "serialized", inputs[0]);
          const Shape& cells = inputs[0].shape();
          if (cells.has_rank() && cells.rank() > 1) {
            fail("parse_example: `serialized` must be a scalar or a vector, but is {}.", cells);
          }
          infer_features(inputs, attrs, cells, outputs);
        },
    .evaluate = parse_examples,
};

// A last input tells which lists may be absent.
Outputs parse_steps(Inputs inputs, const Attrs& attrs) try {
  const auto names = strings_in(inputs[1]);
  std::vector<std::string_view> found;
  find_entries(only_string(inputs[0]), 2, names, found);
  Outputs outputs;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!found[i].data() && inputs.back().values<int64_t>()[i] == 0) {
      fail(
          "parse_example: the feature list {} is missing. Pass allow_missing=True to take it "
          "as empty.",
          excerpt_of(names[i]));
    }
    FeatureColumn column(names[i], inputs[kFirstPrototype + i], "step");
    int64_t steps = 0;
    for_each_field(found[i], 1, [&](std::string_view step) {
      column.add_cell(step);
      ++steps;
    });
    column.finish(kind_of_feature(attrs, i), {steps}, outputs);
  }
  return outputs;
} catch (const protozero::exception&) {
  fail("parse_example: {} is not a serialized SequenceExample.",
       excerpt_of(only_string(inputs[0])));
}

constexpr Primitive kParseFeatureLists{
    .name = "parse_feature_lists",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          require_string_scalar("parse_single_sequence_example", "serialized", inputs[0]);
          infer_features(inputs.first(inputs.size() - 1), attrs, {none}, outputs);
        },
    .evaluate = parse_steps,
};

Tensor prototype_of(const FeatureSpec& feature) {
  if (std::ranges::count(kFeatureDTypes, feature.dtype) == 0) {
    fail("parse_example: the feature '{}' must be float32, int64 or string, but it is {}.",
         feature.name, feature.dtype);
  }
  if (!feature.shape.fully_known()) {
    fail(ErrorKind::Value,
         "parse_example: the shape of the feature '{}' must be known, but it is {}. For a length "
         "that varies, use FixedLenSequenceFeature or VarLenFeature.",
         feature.name, feature.shape);
  }
  const Tensor& given = feature.default_value;
  const bool pads = feature.kind == FeatureKind::Sequence;
  const Shape shape = joined_shape({given.defined() || pads ? 1 : 0}, feature.shape);
  if (!given.defined())
    return pads ? zeros(shape, feature.dtype) : Tensor::empty(feature.dtype, shape);
  if (given.dtype() != feature.dtype ||
      differ(given.shape().size(), pads ? 1 : feature.shape.size())) {
    fail("parse_example: the feature '{}' is {} {}, but its default is {} {}.", feature.name,
         feature.dtype, feature.shape, given.dtype(), given.shape());
  }
  return pads ? broadcast_to(reshape(given, Shape()), shape) : reshape(given, shape);
}

Nest parsed_value(FeatureKind kind, const Tensor*& output) {
  if (kind <= FeatureKind::Sequence) return *output++;
  const SparseTensor sparse{output[0], output[1], output[2]};
  output += 3;
  if (kind == FeatureKind::Sparse) return as_nest(sparse);
  if (sparse.dense_shape.dim(0) == 1) return sparse.values;
  return as_nest(RaggedTensor::from_value_rowids(
      sparse.values, strided_slice(sparse.indices, {Slice{}, 0}), sparse.shape()[0]));
}

Nest parse_features(const Primitive& primitive, const Tensor& serialized,
                    std::span<const FeatureSpec> features) {
  std::vector<const FeatureSpec*> ordered;
  int64_t counts[4] = {};
  for (int kind = 0; kind < 4; ++kind) {
    for (const FeatureSpec& feature : features) {
      if (static_cast<int>(feature.kind) != kind) continue;
      ordered.push_back(&feature);
      ++counts[kind];
    }
  }
  std::vector<std::string_view> names;
  std::vector<int64_t> may_be_absent;
  Outputs inputs{serialized, Tensor()};
  for (const FeatureSpec* feature : ordered) {
    names.emplace_back(feature->name);
    may_be_absent.push_back(feature->allow_missing ? 1 : 0);
    inputs.push_back(prototype_of(*feature));
  }
  inputs[1] = constant(names);
  if (&primitive == &kParseFeatureLists) inputs.push_back(constant(may_be_absent));
  const Outputs outputs = dispatch_all(primitive, inputs, {counts[0], counts[1]});

  std::vector<std::pair<std::string, Nest>> items(features.size());
  const Tensor* output = outputs.data();
  for (const FeatureSpec* feature : ordered) {
    items[feature - features.data()] = {feature->name, parsed_value(feature->kind, output)};
  }
  return Nest::dict(std::move(items));
}

}  // namespace

Nest parse_example(const Tensor& serialized, std::span<const FeatureSpec> features) {
  return parse_features(kParseExample, serialized, features);
}

Nest parse_feature_lists(const Tensor& serialized, std::span<const FeatureSpec> lists) {
  // Each step holds one block.
  std::vector<FeatureSpec> steps(lists.begin(), lists.end());
  for (FeatureSpec& step : steps) {
    if (step.kind != FeatureKind::Sequence) continue;
    step.kind = FeatureKind::FixedLength;
    step.default_value = Tensor();
  }
  return parse_features(kParseFeatureLists, serialized, steps);
}

}  // namespace ef::io
