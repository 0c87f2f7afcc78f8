#include "eagerflow/core/buffer.h"

#include <new>

#include "core/allocator.h"
#include "core/poison.h"
#include "core/storage.h"

namespace ef {
namespace {

/// One block holds this header and, an alignment unit later, the elements.
class AllocatedBuffer final : public Buffer {
 public:
  explicit AllocatedBuffer(size_t block_bytes)
      : Buffer(reinterpret_cast<char*>(this) + kAlignment, true), block_bytes_(block_bytes) {
    set_poisoned(this + 1, kAlignment - sizeof(*this), true);
  }

  static void operator delete(AllocatedBuffer* buffer, std::destroying_delete_t) {
    const size_t bytes = buffer->block_bytes_;
    buffer->~AllocatedBuffer();
    deallocate(buffer, bytes);
  }

 private:
  size_t block_bytes_;
};
static_assert(sizeof(AllocatedBuffer) <= kAlignment);

}  // namespace

Ref<Buffer> allocate_buffer(size_t bytes, HugePages huge_pages) {
  const size_t block_bytes = bytes + kAlignment < bytes ? bytes : bytes + kAlignment;
  return Ref<Buffer>::adopt(new (allocate(block_bytes, huge_pages)) AllocatedBuffer(block_bytes));
}

Ref<Buffer> Buffer::allocate(size_t bytes) { return allocate_buffer(bytes, HugePages::AtOnce); }

}  // namespace ef
