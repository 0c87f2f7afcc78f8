// Names the layer that is running, for error messages and for explain().
#pragma once

#include <string>

#include "eagerflow/core/ref.h"

namespace ef {

/// An immutable name that traces and tapes can keep cheaply.
struct Label final : RefCounted {
  explicit Label(std::string name) : text(std::move(name)) {}
  const std::string text;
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
