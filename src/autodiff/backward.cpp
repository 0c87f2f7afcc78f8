#include <algorithm>

#include "autodiff/record.h"
#include "core/fail.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/indexed_slices.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "runtime/thread_context.h"

namespace ef {
namespace {

using NodeGradients = SmallVector<Tensor, 128>;

inline void add_gradient(Tensor& total, Tensor addend) {
  if (total.defined()) addend = add_with_slices(std::move(total), std::move(addend));
  total = std::move(addend);
}

Tensor seed_gradient(const Tensor& target, const Tensor& given) {
  if (!given.defined()) {
    return target.rank() == 0 ? Tensor::scalar(1, target.dtype()) : ones_like(target);
  }
  return given.shape() == target.shape() ? given : broadcast_to(given, target.shape());
}

}  // namespace

/// One entry's turn in the backward pass. Unless it consumes the entry it copies what it needs,
/// because a persistent tape that is still recording grows while the rule runs.
class GradientRecord::Frame final : public Backward {
 public:
  Frame(GradientRecord& record, size_t index, const NodeFlags& needed, NodeGradients& gradients,
        bool consume)
      : entry_(record.entries_[index]),
        attrs_(
            std::span<const int64_t>(record.attrs_.data() + entry_.first_attr, entry_.attr_count)),
        needed_(needed),
        gradients_(gradients),
        label_(record.labels_[index]),
        operands_(record.operands_.data() + entry_.first_operand,
                  entry_.input_count + entry_.output_count) {
    if (consume) return;
    copies_ = std::span<const Operand>(operands_);
    operands_ = copies_;
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() {
    for (Operand& operand : operands_) operand.saved = {};
  }

  void run() {
    const NameScope scope(label_);
    if (entry_.primitive) {
      // A rule may hand its gradient on as it is, and only an identity passes slices on.
      for (const Operand& output : operands_.subspan(entry_.input_count)) {
        if (output.node >= 0) drop_slices(gradients_[output.node]);
      }
      return entry_.primitive->gradient(*this);
    }
    std::vector<Tensor> output_gradients;
    for (int i = 0; i < entry_.output_count; ++i) {
      const Operand& output = operands_[entry_.input_count + i];
      const bool missing = output.node >= 0 && !grad(i).defined();
      output_gradients.push_back(missing ? zeros(output.type.shape, output.type.dtype) : grad(i));
    }
    std::vector<Tensor> results = entry_.rule->backward(output_gradients);
    if (results.size() != entry_.input_count) {
      fail(ErrorKind::Value, "a custom gradient function returned {} gradients for {} inputs.",
           results.size(), entry_.input_count);
    }
    for (int i = 0; i < entry_.input_count; ++i) set(i, std::move(results[i]));
  }

  const Attrs& attrs() const override { return attrs_; }
  int input_count() const override { return entry_.input_count; }
  const Tensor& input(int index) const override { return operands_[index].saved; }
  const Tensor& output(int index) const override { return input(entry_.input_count + index); }
  const TensorType& input_type(int index) const override { return operands_[index].type; }
  const Tensor& grad(int index) const override {
    const int node = operands_[entry_.input_count + index].node;
    return node < 0 ? nothing_ : gradients_[node];
  }
  bool needs(int index) const override {
    return operands_[index].node >= 0 && needed_[operands_[index].node];
  }
  void set(int index, Tensor gradient) override {
    if (!needs(index) || !gradient.defined()) return;
    const TensorType& type = input_type(index);
    if (gradient.dtype() != type.dtype || !(gradient.shape() == type.shape)) {
      gradient = conform(gradient, type);
    }
    add_gradient(gradients_[operands_[index].node], std::move(gradient));
  }

 private:
  /// A user's rule may give a gradient that only broadcasts to its input.
  Tensor conform(const Tensor& gradient, const TensorType& type) const {
    const std::string_view name = entry_.primitive ? entry_.primitive->name : "custom_gradient";
    if (gradient.dtype() != type.dtype ||
        !(broadcast_shapes(name, gradient.shape(), type.shape) == type.shape)) {
      fail("{}: the gradient of a {} input of shape {} is {} of shape {}.", name, type.dtype,
           type.shape, gradient.dtype(), gradient.shape());
    }
    return broadcast_to(gradient, type.shape);
  }

  const Entry entry_;
  const Attrs attrs_;
  const NodeFlags& needed_;
  NodeGradients& gradients_;
  const Label* label_;
  std::span<Operand> operands_;
  SmallVector<Operand, 4> copies_;
  const Tensor nothing_;
};

std::vector<Tensor> GradientRecord::backward(Inputs targets, Inputs output_gradients,
                                             std::span<const Source> sources, bool consume,
                                             Inputs stops) {
  const size_t entry_count = entries_.size();
  const NodeFlags needed = descendants_of(sources);
  SmallVector<int, 128> requests(needed.size());  // how often each node is among the sources
  SmallVector<int, 64> source_nodes;
  for (const Source& source : sources) {
    if (source_nodes.emplace_back(node_of(source.id())) >= 0) ++requests[source_nodes.back()];
  }

  NodeGradients gradients(needed.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    const int node = node_of(targets[i].id());
    if (node < 0 || node >= needed.size() || !needed[node] || !is_floating(targets[i].dtype()))
      continue;
    add_gradient(
        gradients[node],
        seed_gradient(targets[i], output_gradients.empty() ? Tensor() : output_gradients[i]));
  }

  std::vector<std::pair<int, Tensor>> stopped;
  for (size_t index = entry_count; index-- > 0;) {
    const std::span<const Operand> inputs = inputs_of(entries_[index]);
    const std::span<const Operand> outputs = outputs_of(entries_[index]);
    for (const Tensor& stop : stops) {
      const int node = node_of(stop.id());
      if (node < 0 || std::ranges::find(outputs, node, &Operand::node) == outputs.end()) continue;
      stopped.emplace_back(node, std::exchange(gradients[node], {}));
    }
    bool has_gradient = false;
    for (const Operand& output : outputs) {
      has_gradient |= output.node >= 0 && gradients[output.node].defined();
    }
    if (!has_gradient) continue;
    bool is_needed = false;
    for (const Operand& input : inputs) is_needed |= input.node >= 0 && needed[input.node];
    if (is_needed && entries_[index].primitive == &kIdentityPrimitive) {  // or a variable's read
      Tensor& gradient = gradients[outputs[0].node];
      add_gradient(gradients[inputs[0].node],
                   requests[outputs[0].node] > 0 ? Tensor(gradient) : std::move(gradient));
    } else if (is_needed) {
      Frame(*this, index, needed, gradients, consume).run();
    }
    for (const Operand& output : outputs_of(entries_[index])) {
      if (output.node >= 0 && requests[output.node] == 0) gradients[output.node] = {};
    }
  }

  for (auto& [node, gradient] : stopped) {
    if (gradient.defined()) gradients[node] = std::move(gradient);
  }
  std::vector<Tensor> results;
  results.reserve(sources.size());
  for (int node : source_nodes) {
    if (node < 0) {
      results.emplace_back();
    } else {
      results.push_back(--requests[node] > 0 ? Tensor(gradients[node])
                                             : std::move(gradients[node]));
    }
  }
  return results;
}

}  // namespace ef
