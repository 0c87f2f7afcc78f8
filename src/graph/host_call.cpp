#include "eagerflow/graph/host_call.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "graph/internal.h"
#include "ops/described_call.h"

namespace ef {
namespace {

/// Six significant digits (fifteen for a double) if they identify the number, else all.
template <class Real>
std::string format_real_for_print(Real value) {
  using Limits = std::numeric_limits<Real>;
  std::string text = fmt::format("{:.{}g}", value, Limits::digits10);
  if (static_cast<Real>(std::strtod(text.c_str(), nullptr)) == value) return text;
  return std::isnan(value) ? "nan" : fmt::format("{:.{}g}", value, Limits::max_digits10);
}

std::string format_element_for_print(const View& view, int64_t index) {
  if (view.dtype == DType::String) {
    return fmt::format("\"{}\"", view.as<const std::string_view>()[index]);
  }
  return visit_dtype(view.dtype, [&]<class T>(T) {
    const T value = view.as<const T>()[index];
    if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_same_v<T, double>) {
      return format_real_for_print(value);
    } else {
      return format_real_for_print(static_cast<float>(value));
    }
  });
}

void append_block(const View& view, int axis, int64_t offset, int edge, std::string& text) {
  if (axis == view.rank()) {
    text += format_element_for_print(view, offset);
    return;
  }
  const int64_t size = view.dim(axis);
  const int64_t stride = view.count(axis + 1, view.rank());
  const int inner_axes = view.rank() - axis - 1;
  const std::string gap =
      inner_axes == 0 ? " " : std::string(inner_axes, '\n') + std::string(axis + 1, ' ');
  text += '[';
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) text += gap;
    if (edge >= 0 && i == edge && size > 2 * static_cast<int64_t>(edge)) {
      text += "...";
      i = size - edge - 1;
    } else {
      append_block(view, axis + 1, offset + i * stride, edge, text);
    }
  }
  text += ']';
}

std::string format_for_print(const Tensor& tensor, int edge) {
  if (tensor.size() == 0) return "[]";
  std::string text;
  append_block(tensor.view(), 0, 0, edge, text);
  return text;
}

class PrintCall final : public DescribedCall {
 public:
  PrintCall(std::vector<std::string> pieces, const PrintOptions& options)
      : pieces_(std::move(pieces)), options_(options) {}

  std::string_view name() const override { return "print"; }
  CallSettings settings() const override {
    return {.numbers = {options_.summarize, options_.to_error_stream, options_.quote_strings},
            .texts = pieces_,
            .complete = !options_.write};
  }

  Outputs run(Inputs inputs) override {
    std::string text = pieces_[0];
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool bare =
          !options_.quote_strings && inputs[i].dtype() == DType::String && inputs[i].rank() == 0;
      text += bare ? std::string(inputs[i].values<std::string_view>()[0])
                   : format_for_print(inputs[i], options_.summarize);
      text += pieces_[i + 1];
    }
    if (options_.write) {
      options_.write(text);
    } else {
      host().write(text, options_.to_error_stream);
    }
    return {};
  }

 private:
  std::vector<std::string> pieces_;
  PrintOptions options_;
};

/// Its inputs are the condition, then the data.
class AssertCall final : public DescribedCall {
 public:
  explicit AssertCall(int summarize) : summarize_(summarize) {}

  std::string_view name() const override { return "assert"; }
  CallSettings settings() const override { return {.numbers = {summarize_}}; }

  Outputs run(Inputs inputs) override {
    if (std::ranges::all_of(inputs[0].values<bool>(), [](bool holds) { return holds; })) return {};
    std::string data;
    for (const Tensor& tensor : inputs.subspan(1))
      data += " " + format_for_print(tensor, summarize_);
    fail("assertion failed:{}", data);
  }

 private:
  int summarize_;
};

class GroupCall final : public DescribedCall {
 public:
  std::string_view name() const override { return "group"; }
  CallSettings settings() const override { return {}; }
  Outputs run(Inputs /*inputs*/) override { return {}; }
};

class CppFunctionCall final : public HostCall {
 public:
  explicit CppFunctionCall(std::function<Outputs(Inputs)> function)
      : function_(std::move(function)) {}
  std::string_view name() const override { return "call_host"; }
  Outputs run(Inputs inputs) override { return function_(inputs); }

 private:
  std::function<Outputs(Inputs)> function_;
};

Tensor run_effect(const Ref<HostCall>& call, Inputs inputs) {
  const Outputs token = call_host(call, inputs, {});
  return !token.empty() && token[0].is_symbolic() ? token[0] : Tensor();
}

}  // namespace

Outputs call_host(const Ref<HostCall>& call, Inputs inputs, const OutputTypes& outputs) {
  if (builds_nodes(inputs)) return add_call_node(call, inputs, outputs, true);
  return run_host_call(*call, inputs, outputs);
}

Outputs call_host(std::function<Outputs(Inputs)> function, Inputs inputs,
                  const OutputTypes& outputs) {
  return call_host(make_ref<CppFunctionCall>(std::move(function)), inputs, outputs);
}

Tensor print(std::vector<std::string> pieces, Inputs tensors, const PrintOptions& options) {
  if (pieces.size() != tensors.size() + 1) {
    fail(ErrorKind::Value, "print: {} tensors need {} pieces of text, but there are {}.",
         tensors.size(), tensors.size() + 1, pieces.size());
  }
  return run_effect(make_ref<PrintCall>(std::move(pieces), options), tensors);
}

Tensor assert_that(const Tensor& condition, Inputs data, int summarize) {
  if (condition.dtype() != bool_) {
    fail(ErrorKind::Type, "Assert: the condition has to be bool, not {}.", condition.dtype());
  }
  Outputs inputs{condition};
  for (const Tensor& tensor : data) inputs.push_back(tensor);
  return run_effect(make_ref<AssertCall>(summarize), inputs);
}

Tensor group(Inputs tensors) { return run_effect(make_ref<GroupCall>(), tensors); }

}  // namespace ef
