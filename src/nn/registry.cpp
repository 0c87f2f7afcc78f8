#include "eagerflow/nn/registry.h"

#include <cctype>
#include <deque>
#include <mutex>

#include "core/text.h"
#include "nn/builtin_classes.h"

namespace ef {
namespace {

struct ClassTable {
  std::mutex mutex;
  /// A deque, since lookups hand out pointers into it.
  std::deque<ClassInfo> classes;
};

ClassTable& class_table() {
  static auto* table = new ClassTable;
  return *table;
}

ClassTable& filled_class_table() {
  static const bool filled = (register_builtin_classes(), true);
  static_cast<void>(filled);
  return class_table();
}

bool same_class_name(std::string_view a, std::string_view b) {
  const auto next = [](std::string_view& text) {
    while (text.starts_with('_')) text.remove_prefix(1);
    if (text.empty()) return -1;
    const int letter = std::tolower(static_cast<unsigned char>(text[0]));
    text.remove_prefix(1);
    return letter;
  };
  for (int letter = next(a); letter == next(b); letter = next(a)) {
    if (letter < 0) return true;
  }
  return false;
}

bool answers_to(const ClassInfo& info, std::string_view name) {
  if (same_class_name(info.name, name)) return true;
  for (std::string_view rest = info.aliases; !rest.empty();) {
    const std::string_view alias = rest.substr(0, rest.find(' '));
    if (same_class_name(alias, name)) return true;
    rest.remove_prefix(alias.size() + (alias.size() < rest.size()));
  }
  return false;
}

}  // namespace

void register_class(const ClassInfo& info) {
  ClassTable& table = class_table();
  const std::lock_guard lock(table.mutex);
  for (const ClassInfo& known : table.classes) {
    if (known.name == info.name && known.family == info.family) return;
  }
  table.classes.push_back(info);
}

const ClassInfo* find_class(std::string_view family, std::string_view name) {
  ClassTable& table = filled_class_table();
  const std::lock_guard lock(table.mutex);
  for (const ClassInfo& info : table.classes) {
    if (info.family == family && answers_to(info, name)) return &info;
  }
  return nullptr;
}

const ClassInfo* class_of(const Object& object) {
  ClassTable& table = filled_class_table();
  const std::lock_guard lock(table.mutex);
  for (const ClassInfo& info : table.classes) {
    if (*info.type == typeid(object)) return &info;
  }
  return nullptr;
}

std::string class_names(std::string_view family) {
  ClassTable& table = filled_class_table();
  const std::lock_guard lock(table.mutex);
  std::string names;
  for (const ClassInfo& info : table.classes) {
    if (info.family != family || answers_to(info, "function")) continue;
    append_item(names, info.name);
  }
  return names;
}

}  // namespace ef
