// Graphs as files hold them.
//
// A file does not hold primitives. Their attrs are private encodings that change as kernels are
// tuned, some depend on the instruction set, and many kernels trust the public op in front of them
// to have checked everything. So a stored op is a call of a public op, with named arguments and
// words in place of enum numbers, and running a stored graph makes those calls. A file can then do
// nothing that a program could not, every check runs on the real sizes, and primitives stay free
// to change: only their rule in lowering_rules.cpp follows them.
//
// The names and arguments in stored_*_ops.cpp are the format. Add to them, but never change one.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "eagerflow/graph/function.h"
#include "eagerflow/ops/lookup.h"
#include "io/json.h"

namespace ef::stored {

struct Graph;
struct OpKind;

/// A graph's values are numbered from 0: its inputs, then the outputs of each op in turn.
struct Op {
  const OpKind* kind = nullptr;
  std::vector<int> inputs;
  /// The values that symbolic sizes are read from. Among `arguments`, a size is an integer,
  /// ["axis" or "element", position in this list, index], or [operator, size, size].
  std::vector<int> size_sources;
  int output_count = 1;
  Json arguments = Json::object();
  /// Each takes all of the op's inputs, except a switch's index or a loop's limit.
  std::vector<Graph> bodies;
  /// The values that nothing needs after this op.
  std::vector<int> last_uses;
};

struct Graph {
  int input_count = 0;
  std::vector<Op> ops;
  std::vector<int> outputs;
  /// Of each value. Only a graph that was just lowered has them.
  std::vector<TensorType> types;
};

/// What the ops of one file refer to by position.
struct Resources {
  std::vector<Tensor> constants;
  std::vector<Variable> variables;
  /// Each returns the next random key of one source.
  std::vector<ConcreteFunction> key_sources;
  /// A file holds only their keys, since a hash table's layout is neither stable nor trusted.
  std::vector<KeyIndex> key_indexes;
};

struct Function {
  std::string name;
  std::vector<TensorSpec> inputs, outputs;
  Graph graph;
  std::shared_ptr<const Resources> resources;
};

/// One op that is about to run. Whatever is not as expected is a DataLoss error.
struct Call {
  const Tensor& operator[](size_t index) const { return inputs[index]; }
  const Json& argument(std::string_view name) const { return op.arguments.at(name); }
  /// One that fits in 32 bits.
  int integer(std::string_view name) const;
  bool flag(std::string_view name) const { return argument(name).as_bool(); }
  double real(std::string_view name) const { return argument(name).as_real(); }
  DType dtype() const { return dtype_named(argument("dtype").as_text()); }
  /// The position of the argument's text among `words`.
  int choice(std::string_view name, std::span<const std::string_view> words) const;
  Dim size(const Json& size) const;
  Dim size(const char* name) const { return size(argument(name)); }
  Shape sizes(std::string_view name) const;

  const Op& op;
  Inputs inputs;
  Inputs size_sources;
  const Resources& resources;
};

struct OpKind {
  static constexpr int kMany = 1 << 20;

  std::string_view name;
  int min_inputs;
  int max_inputs;
  Outputs (*run)(const Call& call);
};

/// An op that is one expression of its call `c`.
#define EF_STORED(name, inputs, ...)                                             \
  OpKind {                                                                       \
    name, inputs, inputs, [](const Call& c) -> Outputs { return {__VA_ARGS__}; } \
  }

std::span<const OpKind> input_op_kinds();
std::span<const OpKind> element_op_kinds();
std::span<const OpKind> tensor_op_kinds();
std::span<const OpKind> flow_op_kinds();
/// Every op of the format.
std::vector<std::span<const OpKind>> op_kind_tables();
/// Null if there is none.
const OpKind* find_op_kind(std::string_view name);

// The words of the format, in the order of the enums that they stand for.
inline constexpr std::string_view kPaddings[] = {"valid", "same", "causal", "explicit"};
inline constexpr std::string_view kCells[] = {"simple", "lstm", "gru"};
inline constexpr std::string_view kCellActivations[] = {"tanh", "relu"};
inline constexpr std::string_view kIndexKinds[] = {"at", "range", "block", "new_axis", "ellipsis"};
inline constexpr std::string_view kTextUnits[] = {"byte", "utf8"};
inline constexpr std::string_view kAlignments[] = {"edges", "corners", "origin"};
inline constexpr std::string_view kResizeMethods[] = {
    "bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian", "mitchell_cubic"};
inline constexpr std::string_view kSizeOperators[] = {
    "axis", "element", "add", "subtract", "multiply", "floor_divide", "minimum", "maximum"};

int position_among(std::span<const std::string_view> words, const Json& word);
/// An integer in [0, count).
int position_below(size_t count, const Json& number);

/// The one that the argument "index" names.
template <class T>
const T& resource(const std::vector<T>& resources, const Call& c) {
  return resources[position_below(resources.size(), c.argument("index"))];
}

/// A list with null for each unknown size, or null for an unknown rank.
Json shape_to_json(const Shape& shape);
Shape shape_from_json(const Json& json);

/// How many results the ops of one file may have. Each takes memory, though a few bytes can claim
/// thousands. One that is used is named in the text, so only unused ones need the allowance.
class ValueBudget {
 public:
  explicit ValueBudget(std::string_view text) : left_(kAllowance + std::ssize(text)) {}
  void spend(int values);

 private:
  static constexpr int64_t kAllowance = 1 << 17;
  int64_t left_;
};

Json graph_to_json(const Graph& graph);
/// Checks the names and the wiring. Arguments are checked when an op runs.
Graph graph_from_json(const Json& json, ValueBudget& budget);
/// Makes the graph's calls in this thread's context.
Outputs run_graph(const Graph& graph, Inputs inputs, const Resources& resources);

}  // namespace ef::stored
