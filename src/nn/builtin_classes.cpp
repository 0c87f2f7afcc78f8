#include "nn/builtin_classes.h"

#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/registry.h"

namespace ef {

void register_builtin_classes() {
  register_class<Module>("Module");
  register_class<Layer>("Layer");
  register_initializers();
  register_regularizers();
  register_constraints();
  register_core_layers();
  register_activation_layers();
  register_convolution_layers();
  register_pooling_layers();
  register_normalization_layers();
  register_reshaping_layers();
  register_spatial_layers();
  register_regularization_layers();
  register_merging_layers();
  register_recurrent_layers();
  register_attention_layers();
  register_pairwise_attention_layers();
  register_time_distributed_layer();
  register_einsum_dense_layer();
  register_conv_lstm_layers();
  register_preprocessing_layers();
  register_vocabulary_layers();
  register_image_preprocessing_layers();
  register_schedules();
  register_optimizers();
  register_losses();
  register_metrics();
  register_confusion_metrics();
  register_score_metrics();
}

}  // namespace ef
