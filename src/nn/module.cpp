#include "eagerflow/nn/module.h"

#include <cctype>
#include <mutex>
#include <unordered_map>

#include "core/fail.h"
#include "nn/module_tree.h"

namespace ef {
namespace {

std::mutex unique_name_mutex;
std::unordered_map<std::string, int64_t> unique_name_counts;

std::vector<Variable> variables_where(const Module& root, std::optional<bool> trainable) {
  const Ref<const ModuleTree> tree = ModuleTree::of(root);
  const ModuleTree::Variables chosen = tree->variables_where(trainable);
  std::vector<Variable> result;
  result.reserve(chosen.size());
  for (const Variable* variable : chosen) result.push_back(*variable);
  return result;
}

}  // namespace

std::string to_snake_case(std::string_view class_name) {
  const auto is = [&](int (*test)(int), size_t i) {
    return i < class_name.size() && test(static_cast<unsigned char>(class_name[i])) != 0;
  };
  std::string name;
  for (size_t i = 0; i < class_name.size(); ++i) {
    const bool starts_word =
        i > 0 && is(std::isupper, i) && (is(std::islower, i + 1) || is(std::islower, i - 1));
    if (starts_word) name += '_';
    name += static_cast<char>(std::tolower(static_cast<unsigned char>(class_name[i])));
  }
  return name;
}

std::string unique_name(std::string_view stem) {
  std::string name(stem);
  const std::lock_guard lock(unique_name_mutex);
  const int64_t earlier = unique_name_counts[name]++;
  return earlier == 0 ? name : name + "_" + std::to_string(earlier);
}

void reset_unique_names() {
  const std::lock_guard lock(unique_name_mutex);
  unique_name_counts.clear();
}

Module::Module(std::string name) : members_(std::make_unique<Members>()) {
  if (!name.empty()) name_ = std::move(name);
}

Module::~Module() { ModuleTree::invalidate(*this); }

std::string Module::default_name() const { return to_snake_case(class_name()); }

const Label& Module::label() const {
  if (!label_) {
    if (!name_) name_ = default_name();
    label_ = make_ref<Label>(*name_);
  }
  return *label_;
}

void Module::set_name(std::string name) {
  name_ = std::move(name);
  Module::configure();
}

void Module::list_options(FieldList& fields) { fields.add("name", name_); }

void Module::configure() {
  if (label_ && label_->text != name_) members_->old_labels.push_back(std::move(label_));
  label();
}

void Module::visit_handles(HandleVisitor visit) {
  Object::visit_handles(visit);
  for (AnyHandle& member : members_->objects) visit(member);
}

std::vector<Variable> Module::variables() const { return variables_where(*this, std::nullopt); }
std::vector<Variable> Module::trainable_variables() const { return variables_where(*this, true); }
std::vector<Variable> Module::non_trainable_variables() const {
  return variables_where(*this, false);
}

std::vector<Module*> Module::children() const { return ModuleTree::of(*this)->children; }

void Module::for_each_object(FunctionRef<void(Object&)> visit) const {
  const Ref<const ModuleTree> tree = ModuleTree::of(*this);
  for (Object* object : tree->objects) visit(*object);
}

Variable Module::track(Variable variable) {
  if (!variable.defined()) fail(ErrorKind::Value, "track: the variable is undefined.");
  members_->variables.push_back({variable, variable.trainable()});
  ModuleTree::invalidate(*this);
  if (!peer()) resume_restore(*this);
  return variable;
}

void Module::track_object(AnyHandle member) {
  if (!member) fail(ErrorKind::Value, "track: the handle is null.");
  members_->objects.push_back(std::move(member));
  ModuleTree::invalidate(*this);
}

void Module::untrack(const Object& member) {
  ModuleTree::invalidate(*this);
  // Dropping the last handle may run host code, which must find the list in order.
  const AnyHandle kept(const_cast<Object*>(&member));
  std::erase_if(members_->objects, [&](const AnyHandle& held) { return held.object() == &member; });
}

}  // namespace ef
