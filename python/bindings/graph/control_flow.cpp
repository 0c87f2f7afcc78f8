// Control flow, TensorArray and host calls. eagerflow/_graph gives them TensorFlow's signatures.
#include "eagerflow/graph/control_flow.h"

#include "core/fail.h"
#include "eagerflow/graph/host_call.h"
#include "eagerflow/graph/tensor_array.h"
#include "graph/structures.h"

namespace ef::python {
namespace {

Nest with_components(const Nest& nest) {
  if (nest.kind() == Nest::Kind::Host) {
    const nb::handle object = held(nest.host_value());
    if (!nb::hasattr(object, "_to_components")) return nest;
    const Nest components = to_nest(object.attr("_to_components")());
    return Nest::tuple({components.items().begin(), components.items().end()},
                       hold(object.attr("_from_components")));
  }
  if (!nest.is_sequence() && !nest.is_dict()) return nest;
  if (nest.is_dict()) {
    std::vector<std::pair<std::string, Nest>> items;
    for (size_t i = 0; i < nest.size(); ++i) {
      items.emplace_back(nest.keys()[i], with_components(nest.items()[i]));
    }
    return Nest::dict(std::move(items), nest.host_value());
  }
  std::vector<Nest> items;
  for (const Nest& item : nest.items()) items.push_back(with_components(item));
  if (nest.kind() == Nest::Kind::List) return Nest::list(std::move(items));
  return Nest::tuple(std::move(items), nest.host_value());
}

bool has_host_leaf(const Nest& nest) {
  for (const Nest& item : nest.items()) {
    if (has_host_leaf(item)) return true;
  }
  return nest.kind() == Nest::Kind::Host;
}

/// A branch that is chosen at once returns what its function does, untouched.
Nest branch_result(nb::handle result, const Tensor& selector) {
  return selector.is_symbolic() ? to_carried(result) : Nest::host(hold(result));
}

Nest python_while_loop(nb::handle condition, nb::handle body, nb::handle state,
                       const Tensor& maximum_iterations, std::vector<Shape> shape_invariants) {
  return while_loop([&](const Nest& values) { return to_tensor(condition(*wrap(values))); },
                    [&](const Nest& values) { return to_carried(body(*wrap(values))); },
                    to_carried(state), {maximum_iterations, std::move(shape_invariants)});
}

auto python_accumulate(nb::handle function) {
  return [function](const Nest& accumulator, const Nest& row) {
    return to_carried(function(wrap(accumulator), wrap(row)));
  };
}

class PythonCall final : public HostCall {
 public:
  explicit PythonCall(nb::handle function) : function_(hold(function)) {}
  std::string_view name() const override { return "py_function"; }

  Outputs run(Inputs inputs) override {
    const nb::gil_scoped_acquire gil;
    return Inputs(to_tensors(held(function_)(*Convert<Inputs>::to(inputs))));
  }

 private:
  Ref<HostValue> function_;
};

Outputs call_python(nb::handle function, Inputs inputs, const std::vector<DType>& dtypes) {
  OutputTypes types;
  for (DType dtype : dtypes) types.push_back({dtype, Shape::unknown_rank()});
  return call_host(make_ref<PythonCall>(function), inputs, types);
}

Tensor print_from_python(std::vector<std::string> pieces, const std::vector<Nest>& tensors,
                         int summarize, bool quote_strings, nb::handle stream) {
  PrintOptions options{.summarize = summarize, .quote_strings = quote_strings};
  if (PyCallable_Check(stream.ptr())) {
    options.write = [write = hold(stream)](std::string_view text) {
      const nb::gil_scoped_acquire gil;
      held(write)(nb::bytes(text.data(), text.size()));
    };
  } else {
    options.to_error_stream = to_text(stream) == "stderr";
  }
  return print(std::move(pieces), Nest::list(tensors).flatten(), options);
}

void bind_tensor_list(nb::module_& m) {
  using List = const TensorArray&;
  const nb::class_<TensorArray> list(m, "TensorList", "The value inside a TensorArray.");
  def(m, "tensor_list(dtype, size, dynamic_size, infer_shape, element_shape)", "A new, empty list.",
      [](DType dtype, const Dim& size, bool dynamic_size, bool infer_shape, const Shape& shape) {
        return TensorArray(dtype, size, {dynamic_size, infer_shape, shape});
      });
  def_property(list, "dtype", "The elements' dtype.", [](List self) { return self.dtype(); });
  def_property(list, "dynamic_size", "Whether it grows.",
               [](List self) { return self.dynamic_size(); });
  def_property(list, "element_shape", "What is known of the elements' shape.",
               [](List self) { return self.element_shape(); });
  def_property(list, "flow", "The contents.", [](List self) { return self.flow(); });
  def(list, "with_flow(self, flow)", "A list with other contents.",
      [](List self, const Tensor& flow) { return self.with_flow(flow); });
  def(list, "write(self, index, value)", "A list with one element set.",
      [](List self, const Tensor& index, const Tensor& value) { return self.write(index, value); });
  def(list, "scatter(self, indices, value)", "A list with some elements set.",
      [](List self, const Tensor& index, const Tensor& value) {
        return self.scatter(index, value);
      });
  def(list, "split(self, value, lengths)", "A list of blocks of rows.",
      [](List self, const Tensor& value, const Tensor& lengths) {
        return self.split(value, lengths);
      });
  def(list, "unstack(self, value)", "A list of rows.",
      [](List self, const Tensor& value) { return self.unstack(value); });
  def(list, "read(self, index)", "One element.",
      [](List self, const Tensor& index) { return self.read(index); });
  def(list, "gather(self, indices)", "Some elements, stacked.",
      [](List self, const Tensor& indices) { return self.gather(indices); });
  def(list, "stack(self)", "All elements, stacked.", [](List self) { return self.stack(); });
  def(list, "concat(self)", "All elements, joined.", [](List self) { return self.concat(); });
  def(list, "size(self)", "The number of elements.", [](List self) { return self.size(); });
}

}  // namespace

Nest to_carried(nb::handle object) {
  Nest nest = to_nest(object, kArrays | kVariables | kScalars);
  return has_host_leaf(nest) ? with_components(nest) : nest;
}

EF_BINDINGS(graph_control_flow) {
  def(m, "cond(predicate, if_true, if_false)", "Runs one of two functions.",
      [](const Tensor& predicate, nb::handle if_true, nb::handle if_false) {
        return cond(
            predicate, [&] { return branch_result(if_true(), predicate); },
            [&] { return branch_result(if_false(), predicate); });
      });
  def(m, "switch_case(index, branches)", "Runs the function at `index`, or the last.",
      [](const Tensor& index, nb::handle branches) {
        return switch_case(index, static_cast<int>(nb::len(branches)),
                           [&](int chosen) { return branch_result(branches[chosen](), index); });
      });
  def(m, "while_loop(condition, body, state, maximum_iterations=None, shape_invariants=())",
      "Both functions take the items of `state` as arguments.", &python_while_loop);
  def(m, "map_fn(function, elements)", "Stacks the function's results on each row.",
      [](nb::handle function, const Nest& elements) {
        return map_fn([&](const Nest& row) { return to_carried(function(wrap(row))); }, elements);
      });
  def(m, "scan(function, elements, initial, reverse)", "Stacks each value of the accumulator.",
      [](nb::handle function, const Nest& elements, nb::handle initial, bool reverse) {
        return scan(python_accumulate(function), elements, to_carried(initial), reverse);
      });
  def(m, "fold(function, elements, initial, reverse)", "The last value of the accumulator.",
      [](nb::handle function, const Nest& elements, nb::handle initial, bool reverse) {
        return (reverse ? foldr : foldl)(python_accumulate(function), elements,
                                         to_carried(initial));
      });
  bind_tensor_list(m);

  def(m, "call_python(function, inputs, dtypes)",
      "Calls `function(*inputs)`, which returns a list of tensors, now or when the graph runs.",
      &call_python);
  def(m, "print_tensors(pieces, tensors, summarize, quote_strings, stream)",
      "`stream` is 'stdout', 'stderr' or a function that takes bytes.", &print_from_python);
  def(m, "assert_that(condition, data, summarize)", "Raises unless the condition holds.",
      [](const Tensor& condition, const Nest& data, int summarize) {
        return assert_that(condition, data.flatten(), summarize);
      });
  def(m, "group(inputs)", "Computes all the tensors in a structure.",
      [](nb::handle inputs) { return group(to_carried(inputs).flatten()); });
}

}  // namespace ef::python
