// Each function adds one family's built-in classes to the registry.
#pragma once

namespace ef {

void register_schedules();
void register_optimizers();
void register_losses();
void register_metrics();
void register_confusion_metrics();

class Loss;
/// Whether its C++ class is exactly one of those in losses.h.
bool is_library_loss(const Loss& loss);

}  // namespace ef
