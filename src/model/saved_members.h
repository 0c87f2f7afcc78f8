// What a checkpoint sees of the objects that it saves.
#pragma once

#include "eagerflow/model/checkpoint.h"

namespace ef {

inline constexpr std::string_view kVariableValue = "VARIABLE_VALUE";
inline constexpr std::string_view kOwnState = "STATE";
inline constexpr std::string_view kGlobalStreamKey = "_GLOBAL_RANDOM_STREAM";
/// Followed by the optimizer's class, so that a model's optimizer restores only its own kind.
inline constexpr std::string_view kCompiledOptimizer = "optimizer:";

struct SavedMember {
  /// What restoring matches it by.
  std::string name;
  Value value;
};

/// The variables, modules and containers directly inside a container or an object. One may come
/// under several names; the first is the best.
std::vector<SavedMember> saved_members_of(const Value& owner);
/// What an object holds besides variables, by the name of the attribute.
NamedTensors extra_state_of(Object& object);
void set_extra_state(Object& object, std::string_view attribute, const Tensor& state);
/// The same for each Value that refers to one variable or object; null for a container.
const void* identity_of(const Value& value);
/// The object, or the module that it stands for.
Object* saved_object(const Value& value);
/// A value for a module that may be on the stack.
Value borrowed_module(Module& module);
Value borrowed_iterator(DatasetIterator& iterator);

/// Each variable under the roots, with the key that it is saved under.
std::vector<std::pair<std::string, Variable>> keyed_variables(const std::vector<Value>& roots);

}  // namespace ef
