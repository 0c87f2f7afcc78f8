// Classes by name, for string arguments ("he_normal"), configs and the host language.
#pragma once

#include <string_view>
#include <typeinfo>

#include "eagerflow/nn/object.h"

namespace ef {

struct ClassInfo {
  /// The base's kFamily, such as "layers" or "losses". Names are unique within a family.
  std::string_view family;
  std::string_view name;
  /// Other names, separated by spaces.
  std::string_view aliases;
  const std::type_info* type;
  /// A new object with default options, not yet configured.
  Object* (*construct)();
  /// How many leading options have no default.
  int required;
};

/// The strings must live as long as the process. Registering a name again changes nothing.
void register_class(const ClassInfo& info);

/// `register_class<Dense>("Dense")`. T has a default constructor and inherits kFamily.
template <class T>
void register_class(std::string_view name, std::string_view aliases = {}) {
  int required = 0;
  if constexpr (requires { T::Options::kRequired; }) required = T::Options::kRequired;
  register_class(
      {T::kFamily, name, aliases, &typeid(T), []() -> Object* { return new T(); }, required});
}

/// Null if there is none. Case and underscores do not count: "he_normal" finds "HeNormal".
const ClassInfo* find_class(std::string_view family, std::string_view name);
/// The registration of exactly this object's C++ class, or null.
const ClassInfo* class_of(const Object& object);
/// The names in a family, for a message.
std::string class_names(std::string_view family);

}  // namespace ef
