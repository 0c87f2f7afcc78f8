// An object that travels with a tensor as an annotation does, such as the distribution that the
// tensor was drawn from. It belongs to the handle and its later copies, and no op passes it on.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// Subclass it to hold what is attached.
class Attachment : public Buffer {
 protected:
  Attachment() : Buffer(nullptr) {}
};

/// Null removes the attachment.
void attach(Tensor& tensor, Ref<Attachment> attachment);
/// Usually null.
Ref<Attachment> attachment_of(const Tensor& tensor);

}  // namespace ef
