// Names the layer that is running, for error messages and for explain().
#pragma once

#include <string>
#include <vector>

#include "eagerflow/core/ref.h"

namespace ef {

/// An immutable name that traces and tapes can keep cheaply.
struct Label final : RefCounted {
  explicit Label(std::string name) : text(std::move(name)) {}
  const std::string text;
};

/// The label of each op of a trace or a tape. A step usually has the labels of the one before, so
/// the list is overwritten rather than cleared, and then counts no references.
class LabelList {
 public:
  /// `index` is at most one more than the greatest so far.
  void set(size_t index, const Label* label) {
    if (index == labels_.size()) labels_.emplace_back();
    if (labels_[index].get() != label) labels_[index] = Ref<const Label>::share(label);
  }
  /// May be null.
  const Label* operator[](size_t index) const { return labels_[index].get(); }

 private:
  std::vector<Ref<const Label>> labels_;
};

/// Pushes a name on this thread's stack of names. The label must outlive the scope.
class NameScope {
 public:
  explicit NameScope(const Label* label);
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;
  ~NameScope();

  /// The innermost label, or null.
  static const Label* innermost();
  /// All labels, outermost first, joined by '/'.
  static std::string path();

 private:
  const Label* label_;
  const NameScope* parent_;
};

}  // namespace ef
