#include "bindings.h"
#include "eagerflow/nn/layers/vocabulary.h"
#include "object.h"

namespace ef::python {

EF_BINDINGS(preprocessing) {
  def(m, "layer_adapt(layer, batches, steps)", "Sets a layer's state from a pass over the batches.",
      [](AdaptableLayer& layer, BatchSource& batches, std::optional<int64_t> steps) {
        layer.adapt(batches, steps);
      });
  def(m, "layer_reset_state(layer)", "Begins to adapt.",
      [](AdaptableLayer& layer) { layer.reset_state(); });
  def(m, "layer_update_state(layer, batch)", "Adapts to one more batch.",
      [](AdaptableLayer& layer, const Nest& batch) { layer.update_state(batch); });
  def(m, "layer_finalize_state(layer)", "Ends adapting.",
      [](AdaptableLayer& layer) { layer.finalize_state(); });
  def(m, "layer_vocabulary(layer, include_special_tokens)",
      "The tokens, in the order of their indices.",
      [](VocabularyLayer& layer, bool special) { return layer.get_vocabulary(special); });
  def(m, "layer_set_vocabulary(layer, vocabulary, idf_weights=None)", "Replaces the vocabulary.",
      [](VocabularyLayer& layer, const Tensor& tokens, const Tensor& weights) {
        layer.set_vocabulary(tokens, weights);
      });
}

}  // namespace ef::python
