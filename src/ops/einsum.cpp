// einsum and tensordot. Both name the axes of their operands, and bring each pair of operands into
// the form of one matmul.
#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "eagerflow/ops/index.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/context.h"
#include "ops/array_support.h"
#include "ops/late_sizes.h"
#include "ops/support.h"

namespace ef {
namespace {

/// One character for each axis: a letter, or a digit for one of an ellipsis, counted from its end.
using AxisLabels = std::string;

bool has_label(std::string_view labels, char label) { return labels.find(label) != labels.npos; }

/// Those of `labels` that are, or are not, among `others`.
AxisLabels labels_if(std::string_view labels, std::string_view others, bool among) {
  AxisLabels result;
  for (char label : labels) {
    if (has_label(others, label) == among) result += label;
  }
  return result;
}

AxisLabels numbered_labels(char first, int count) {
  AxisLabels labels;
  for (int i = count - 1; i >= 0; --i) labels += static_cast<char>(first + i);
  return labels;
}

struct LabelledTensor {
  Tensor tensor;
  AxisLabels labels;

  Shape axes_of(std::string_view wanted) const {
    Shape axes;
    for (char label : wanted) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }
  Shape sizes_of(std::string_view wanted) const {
    Shape sizes;
    for (char label : wanted) sizes.push_back(tensor.dim(static_cast<int>(labels.find(label))));
    return sizes;
  }
  Tensor ordered(std::string_view order) const {
    return order == labels ? tensor : transpose(tensor, axes_of(order));
  }
  /// The axes of `batch`, then one for all of `rows` and one for all of `columns`.
  Tensor as_matrices(const AxisLabels& batch, const AxisLabels& rows,
                     const AxisLabels& columns) const {
    const Tensor moved = ordered(batch + rows + columns);
    if (rows.size() == 1 && columns.size() == 1) return moved;
    Shape shape = sizes_of(batch);
    shape.append(Shape{sizes_of(rows).size(), sizes_of(columns).size()});
    return reshape(moved, shape);
  }

  void take_diagonals() {
    for (int first = 0; first < labels.size();) {
      const char label = labels[first];
      const size_t second = labels.find(label, first + 1);
      if (second == labels.npos) {
        ++first;
        continue;
      }
      tensor = diag_part(move_axis(move_axis(tensor, static_cast<int>(second), -1), first, -2));
      labels.erase(second, 1).erase(first, 1).push_back(label);
    }
  }
  void sum_all_but(std::string_view kept) {
    const AxisLabels summed = labels_if(labels, kept, false);
    if (summed.empty()) return;
    tensor = reduce_sum(tensor, axes_of(summed).values());
    labels = labels_if(labels, kept, true);
  }
};

/// Sums over the labels that both have and that are not `kept`.
LabelledTensor contract_pair(const LabelledTensor& a, const LabelledTensor& b,
                             std::string_view kept) {
  const AxisLabels common = labels_if(a.labels, b.labels, true);
  const AxisLabels summed = labels_if(common, kept, false);
  const AxisLabels batch = labels_if(common, kept, true);
  const AxisLabels columns = labels_if(b.labels, common, false);
  AxisLabels rows = labels_if(a.labels, common, false);
  // Without a batch, the free axes of `a` can stay apart, and a plan can then split the first.
  AxisLabels a_batch = batch;
  if (batch.empty() && rows.size() > 1) {
    a_batch = rows.substr(0, rows.size() - 1);
    rows.erase(0, rows.size() - 1);
  }
  const bool transpose_a = a.labels == a_batch + summed + rows && !rows.empty();
  const bool transpose_b = b.labels == batch + columns + summed && !columns.empty();
  const Tensor product = matmul(
      transpose_a ? a.as_matrices(a_batch, summed, rows) : a.as_matrices(a_batch, rows, summed),
      transpose_b ? b.as_matrices(batch, columns, summed) : b.as_matrices(batch, summed, columns),
      transpose_a, transpose_b);
  const AxisLabels labels = a_batch + rows + columns;
  if (rows.size() == 1 && columns.size() == 1) return {product, labels};
  Shape shape = product.shape().subshape(0, product.rank() - 2);
  shape.append(a.sizes_of(rows));
  shape.append(b.sizes_of(columns));
  return {reshape(product, shape), labels};
}

class EinsumEquation {
 public:
  EinsumEquation(std::string_view equation, Inputs tensors) : equation_(equation) {
    std::string text(equation);
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    std::string_view rest = std::string_view(text).substr(0, arrow);
    if (std::count(rest.begin(), rest.end(), ',') + 1 != tensors.size()) {
      reject(fmt::format("it is not for {} operands", tensors.size()));
    }
    for (const Tensor& tensor : tensors) {
      const std::string_view term = rest.substr(0, rest.find(','));
      rest.remove_prefix(std::min(rest.size(), term.size() + 1));
      const int unnamed = std::max(0, tensor.rank() + 3 - static_cast<int>(term.size()));
      if (term.find("...") != term.npos) ellipsis_axes_ = std::max(ellipsis_axes_, unnamed);
      operands.push_back({tensor, expand(term, unnamed)});
      if (operands.back().labels.size() != tensor.rank()) {
        reject(fmt::format("'{}' does not name the axes of {}", term, tensor.shape()));
      }
      all_labels_ += operands.back().labels;
    }
    check_sizes();
    output = arrow == text.npos ? implied_output() : expand(text.substr(arrow + 2), ellipsis_axes_);
    for (char label : output) {
      if (!has_label(all_labels_, label) || output.find(label) != output.rfind(label)) {
        reject(fmt::format("the output's '{}' is repeated, or is in no operand", label));
      }
    }
    if (ellipsis_axes_ > 0 && !has_label(output, '0')) reject("the output lacks the ellipsis");
  }

  std::vector<LabelledTensor> operands;
  AxisLabels output;

 private:
  [[noreturn]] void reject(const std::string& reason) const {
    fail("einsum: cannot use the equation '{}': {}.", equation_, reason);
  }

  AxisLabels expand(std::string_view term, int ellipsis_axes) const {
    AxisLabels labels(term);
    const size_t dots = labels.find("...");
    if (dots != labels.npos) labels.erase(dots, 3);
    for (unsigned char label : labels) {
      if (std::isalpha(label) == 0) reject(fmt::format("'{}' has more than letters", term));
    }
    if (dots != term.npos) labels.insert(dots, numbered_labels('0', ellipsis_axes));
    return labels;
  }

  /// The ellipsis, then the letters that occur once, in order.
  AxisLabels implied_output() const {
    AxisLabels single;
    for (char label : all_labels_) {
      if (label > '9' && all_labels_.find(label) == all_labels_.rfind(label)) single += label;
    }
    std::sort(single.begin(), single.end());
    return numbered_labels('0', ellipsis_axes_) + single;
  }

  void check_sizes() {
    std::vector<Dim> sizes(all_labels_.size());
    for (LabelledTensor& operand : operands) {
      Shape expected;
      for (int axis = 0; axis < operand.labels.size(); ++axis) {
        const char label = operand.labels[axis];
        const Dim size = operand.tensor.dim(axis);
        Dim& seen = sizes[all_labels_.find(label)];
        if (label > '9' && differ(seen, size)) {
          reject(fmt::format("'{}' has the sizes {} and {}", label, seen, size));
        }
        expected.push_back(label > '9' ? seen : none);
        seen = merge(size, seen);
      }
      operand.tensor = with_late_size_checks(operand.tensor, expected);
    }
  }

  std::string_view equation_;
  AxisLabels all_labels_;
  int ellipsis_axes_ = 0;
};

}  // namespace

Tensor einsum(std::string_view equation, std::span<const Tensor> operands) {
  // Beside a symbolic operand, a variable must not be transposed or summed ahead of time.
  const GraphScope scope(builder_for(operands));
  EinsumEquation parsed(equation, operands);
  LabelledTensor result;
  for (size_t i = 0; i < operands.size(); ++i) {
    AxisLabels needed = parsed.output;
    for (size_t j = i + 1; j < operands.size(); ++j) needed += parsed.operands[j].labels;
    LabelledTensor& operand = parsed.operands[i];
    operand.take_diagonals();
    operand.sum_all_but(needed + result.labels);
    result = i == 0 ? operand : contract_pair(result, operand, needed);
  }
  return identity(result.ordered(parsed.output));
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Shape& a_axes, const Shape& b_axes) {
  if (a_axes.length() != b_axes.length()) {
    fail(ErrorKind::Value, "tensordot: the lists of axes differ in length: {} and {}.", a_axes,
         b_axes);
  }
  const LabelledTensor left{a, numbered_labels('a', a.rank())};
  LabelledTensor right{b, numbered_labels('A', b.rank())};
  Shape expected = b.shape();
  for (int i = 0; i < a_axes.length(); ++i) {
    const int a_axis = normalize_axis("tensordot", a_axes.at(i).value(), a.rank());
    const int b_axis = normalize_axis("tensordot", b_axes.at(i).value(), b.rank());
    if (has_label(right.labels, left.labels[a_axis]) || right.labels[b_axis] >= 'a') {
      fail("tensordot: the lists {} and {} must not repeat an axis.", a_axes, b_axes);
    }
    if (differ(a.dim(a_axis), b.dim(b_axis))) {
      fail("tensordot: axis {} of a {} and axis {} of b {} differ in size.", a_axis, a.shape(),
           b_axis, b.shape());
    }
    right.labels[b_axis] = left.labels[a_axis];
    expected.set(b_axis, a.dim(a_axis));
  }
  right.tensor = with_late_size_checks(b, expected);
  return contract_pair(left, right, "").tensor;
}

Tensor tensordot(const Tensor& a, const Tensor& b, int64_t axes) {
  if (axes < 0 || axes > a.rank() || axes > b.rank()) {
    fail(ErrorKind::Value, "tensordot: cannot sum over {} axes of a {} and b {}.", axes, a.shape(),
         b.shape());
  }
  Shape a_axes;
  Shape b_axes;
  for (int64_t i = 0; i < axes; ++i) {
    a_axes.push_back(i - axes);
    b_axes.push_back(i);
  }
  return tensordot(a, b, a_axes, b_axes);
}

}  // namespace ef
