// Traced functions as files, which run without the code that they were traced from.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "eagerflow/graph/function.h"

namespace ef {

namespace stored {
struct Function;
}

inline constexpr std::string_view kDefaultSignature = "serving_default";

/// What save_functions() writes. The variables and constants that functions use are added to it.
struct SavedContents {
  struct Function {
    /// The name of a signature; empty for a function that is found only by its position.
    std::string name;
    ConcreteFunction function;
  };

  std::vector<Function> functions;
  std::vector<Variable> variables;
  std::vector<Tensor> constants;
  /// The host language's description of its objects, which refers to the above by position.
  std::string objects;
};

/// Writes one file into `folder`, atomically. A function that calls host code is a Value error
/// that names the op, and one that takes gradients is NotImplemented.
void save_functions(const std::string& folder, const SavedContents& contents);

/// Writes an ONNX model, atomically. Variables become constants, and unknown sizes stay dynamic.
/// An op that has no translation is a Value error that names it.
void export_onnx(const std::string& path, const ConcreteFunction& function);

/// A function of a SavedModel, whose variables it keeps alive.
class SavedFunction {
 public:
  explicit SavedFunction(std::shared_ptr<const stored::Function> function);

  const std::string& name() const;
  const std::vector<TensorSpec>& inputs() const;
  /// Named by the keys of the dict that the function returned, else "output_0" and so on.
  const std::vector<TensorSpec>& outputs() const;

  /// Checks the arguments, then runs the ops in a step. Tapes and graphs see them.
  Outputs call(Inputs arguments) const;
  template <class... Tensors>
  Outputs operator()(const Tensors&... arguments) const {
    return call(Outputs{Tensor(arguments)...});
  }

  StepLog& log() const { return *log_; }

 private:
  std::shared_ptr<const stored::Function> function_;
  std::shared_ptr<StepLog> log_;
};

/// What save_functions() or Python's `tf.saved_model.save` or `model.export` wrote.
///
///     const ef::SavedModel model("classifier");
///     ef::Tensor scores = model.signature()(images)[0];
class SavedModel {
 public:
  /// A missing file is a NotFound error, and a damaged one DataLoss.
  explicit SavedModel(const std::string& folder);

  /// Throws a Key error that lists the signatures if there is none of this name.
  const SavedFunction& signature(std::string_view name = kDefaultSignature) const;

  // Each list starts with the entries of the SavedContents.
  const std::vector<SavedFunction>& functions() const { return functions_; }
  const std::vector<Variable>& variables() const { return variables_; }
  const std::vector<Tensor>& constants() const { return constants_; }
  const std::string& objects() const { return objects_; }

 private:
  std::vector<SavedFunction> functions_;
  std::vector<Variable> variables_;
  std::vector<Tensor> constants_;
  std::string objects_;
};

}  // namespace ef
