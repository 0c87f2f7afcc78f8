// A model's inference as a file that runs without the model's code:
//
//   ef::export_model(model, "classifier");
//   ef::export_model(model, "classifier.onnx", {.format = ef::ExportFormat::Onnx});
#pragma once

#include "eagerflow/model/model.h"
#include "eagerflow/model/saved_model.h"

namespace ef {

enum class ExportFormat : uint8_t {
  SavedModel,  // a folder, whose default signature SavedModel runs
  Onnx,
};

struct ExportOptions {
  ExportFormat format = ExportFormat::SavedModel;
  /// One for each input. The default is the model's symbolic inputs, or else the model's dtype and
  /// the shapes of its first call, with any batch size.
  std::vector<TensorSpec> input_signature;
};

/// Traces the model with `training` false, and writes that atomically.
void export_model(Model& model, const std::string& path, const ExportOptions& options = {});

}  // namespace ef
