#include "eagerflow/nn/layers/einsum_dense.h"

#include <algorithm>

#include "eagerflow/ops/matmul.h"
#include "nn/layers/support.h"

namespace ef {
namespace {

/// The letters of one side of the equation, and the size of the axis that each names.
struct LetteredAxes {
  explicit LetteredAxes(std::string_view term) : letters(term) {
    elides_first = letters.starts_with("...");
    elides_last = !elides_first && letters.ends_with("...");
    if (elides_first) letters.remove_prefix(3);
    if (elides_last) letters.remove_suffix(3);
  }
  bool elides() const { return elides_first || elides_last; }
  int count() const { return static_cast<int>(letters.size()); }
  bool has(char letter) const { return letters.find(letter) != std::string_view::npos; }
  Dim size(char letter) const {
    return has(letter) ? sizes[static_cast<int>(letters.find(letter))] : none;
  }

  std::string_view letters;
  bool elides_first, elides_last;
  Shape sizes;
};

}  // namespace

void EinsumDense::build(const Shape& input_shape) {
  const EinsumDenseOptions& o = options_;
  const std::string_view equation = o.equation;
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  check_option(*this, comma < arrow && arrow != std::string_view::npos, "equation",
               "like 'abc,cd->abd' or '...c,cd->...d'", equation);
  LetteredAxes in(equation.substr(0, comma));
  LetteredAxes out(equation.substr(arrow + 2));

  const int elided = input_shape.rank() - in.count();
  if (elided < 0 || !in.elides()) check_input_rank(input_shape, in.count());
  const int first = in.elides_first ? elided : 0;
  in.sizes = input_shape.subshape(first, first + in.count());
  if (!out.elides_first) out.sizes.push_back(none);
  for (const auto& size : o.output_shape) out.sizes.push_back(size ? Dim(*size) : none);
  bool fits = out.sizes.rank() == out.count();
  for (const char letter : out.letters) fits = fits && !differ(in.size(letter), out.size(letter));
  check_option(*this, fits, "output_shape",
               fmt::format("what '{}' makes of {}, less the batch axis", equation, input_shape),
               to_value(o.output_shape));

  const auto size_of_letter = [&](char letter) {
    const Dim size = merge(in.size(letter), out.size(letter));
    if (size.known()) return size;
    fail(ErrorKind::Value,
         "In '{}', neither the input, {}, nor output_shape gives the size of '{}'.", equation,
         input_shape, letter);
  };
  Shape shape;
  Dim fan_in = 1;
  for (const char letter : equation.substr(comma + 1, arrow - comma - 1)) {
    shape.push_back(size_of_letter(letter));
    if (!out.has(letter)) fan_in = fan_in * shape[-1];
  }
  const Dim fan_out = floor_div(shape.size(), max_dim(fan_in, 1));
  kernel = add_weight({"kernel", shape, with_fans(o.kernel_initializer, fan_in, fan_out),
                       o.kernel_regularizer, o.kernel_constraint});

  if (!o.bias_axes || o.bias_axes->empty()) return;
  check_option(*this, std::ranges::all_of(*o.bias_axes, [&](char c) { return out.has(c); }),
               "bias_axes", "letters of the output", *o.bias_axes);
  shape = Shape();
  for (const char letter : out.letters.substr(out.letters.find_first_of(*o.bias_axes))) {
    shape.push_back(o.bias_axes->find(letter) == std::string::npos ? 1 : size_of_letter(letter));
  }
  for (int axis = 0; out.elides_last && axis < elided; ++axis) shape.push_back(1);
  bias = add_weight({"bias", shape, o.bias_initializer, o.bias_regularizer, o.bias_constraint});
}

Tensor EinsumDense::forward(const Tensor& input) {
  const Tensor product = einsum(options_.equation, {cast(input, dtype()), read(kernel)});
  return options_.activation(bias.defined() ? product + bias : product);
}

void register_einsum_dense_layer() { register_class<EinsumDense>("EinsumDense"); }

}  // namespace ef
