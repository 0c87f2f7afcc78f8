#include "eagerflow/core/name_scope.h"

namespace ef {
namespace {

constinit thread_local const NameScope* innermost_name_scope = nullptr;

}  // namespace

NameScope::NameScope(const Label* label)
    : label_(label), parent_(std::exchange(innermost_name_scope, this)) {}

NameScope::~NameScope() { innermost_name_scope = parent_; }

const Label* NameScope::innermost() {
  return innermost_name_scope ? innermost_name_scope->label_ : nullptr;
}

std::string NameScope::path() {
  std::string path;
  for (const NameScope* scope = innermost_name_scope; scope; scope = scope->parent_) {
    if (scope->label_)
      path.insert(0, path.empty() ? scope->label_->text : scope->label_->text + "/");
  }
  return path;
}

}  // namespace ef
