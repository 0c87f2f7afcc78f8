// The graph of a functional model.
#pragma once

#include <string>
#include <vector>

#include "eagerflow/graph/program.h"
#include "eagerflow/nn/layer.h"

namespace ef {

class Wiring {
 public:
  /// A symbolic tensor that was given to add_metric() or, with no name, to add_loss().
  struct Term {
    Tensor value;
    std::string metric_name;
  };

  Wiring(Nest inputs, Nest outputs, std::vector<Term> terms = {});
  Wiring(const Wiring&) = delete;
  Wiring& operator=(const Wiring&) = delete;
  ~Wiring();

  const Nest& inputs() const { return inputs_; }
  const Nest& outputs() const { return outputs_; }
  const std::vector<Term>& terms() const { return terms_; }
  /// Deepest first, which is Keras's order and so that of the weights.
  const std::vector<Layer*>& layers() const { return layers_; }
  /// The calls that are part of this model, those of its input layers included.
  const std::vector<const LayerCall*>& calls() const { return calls_; }

  bool contains(const Layer& layer) const;

  /// Fits `values` to the inputs, runs the graph, and gives `model` the terms.
  Nest run(const Nest& values, Layer& model) const;
  /// Visits the handles of the calls that no other wiring visits.
  void visit_handles(HandleVisitor visit) const;

 private:
  void order_layers();
  /// One tensor for each input, by position or by name.
  Outputs match_inputs(const Nest& values) const;

  Nest inputs_;
  Nest outputs_;
  std::vector<Term> terms_;
  Ref<Program> program_;
  std::vector<Layer*> layers_;
  std::vector<const LayerCall*> calls_;
};

/// The name of the layer, or else of the op, that makes a tensor.
std::string producer_name(const Tensor& tensor);

}  // namespace ef
