// Each family of built-in classes registers itself through one of these.
#pragma once

namespace ef {

/// Calls all of the following. The registry does so before its first lookup.
void register_builtin_classes();

void register_initializers();
void register_regularizers();
void register_constraints();
void register_core_layers();
void register_activation_layers();
void register_convolution_layers();
void register_pooling_layers();
void register_normalization_layers();
void register_reshaping_layers();
void register_spatial_layers();
void register_regularization_layers();
void register_merging_layers();
void register_recurrent_layers();
void register_attention_layers();
void register_pairwise_attention_layers();
void register_time_distributed_layer();
void register_einsum_dense_layer();
void register_conv_lstm_layers();
void register_preprocessing_layers();
void register_vocabulary_layers();
void register_image_preprocessing_layers();
void register_schedules();
void register_optimizers();
void register_losses();
void register_metrics();
void register_confusion_metrics();
void register_score_metrics();

}  // namespace ef
