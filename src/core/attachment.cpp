// An attachment is the buffer of an empty tensor, which is kept after the named annotations.
#include "eagerflow/core/attachment.h"

namespace ef {
namespace {

constexpr Annotation kAttachmentPlace{static_cast<int>(Annotation::Mask) + 1};

}  // namespace

void attach(Tensor& tensor, Ref<Attachment> attachment) {
  tensor.annotate(kAttachmentPlace,
                  attachment ? Tensor::share(uint8, {0}, attachment, nullptr) : Tensor());
}

Ref<Attachment> attachment_of(const Tensor& tensor) {
  const Tensor holder = tensor.annotation(kAttachmentPlace);
  if (!holder.defined()) return {};
  return Ref<Attachment>::share(static_cast<Attachment*>(holder.storage()->buffer.get()));
}

}  // namespace ef
