#include "eagerflow/core/attachment.h"

namespace ef {

void attach(Tensor& tensor, Ref<Attachment> attachment) {
  tensor.annotate(Annotation::Attachment,
                  attachment ? Tensor::share(uint8, {0}, attachment, nullptr) : Tensor());
}

Ref<Attachment> attachment_of(const Tensor& tensor) {
  const Tensor holder = tensor.annotation(Annotation::Attachment);
  if (!holder.defined()) return {};
  return Ref<Attachment>::share(static_cast<Attachment*>(holder.storage()->buffer.get()));
}

}  // namespace ef
