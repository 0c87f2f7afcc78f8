#include "eagerflow/nn/object.h"

#include <cxxabi.h>

#include <cstdlib>

#include "core/fail.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/nn/options.h"
#include "eagerflow/nn/registry.h"

namespace ef {
namespace {

ObjectHost* installed_object_host = nullptr;

/// The class's C++ name, without namespaces or template arguments.
std::string unqualified_name(const std::type_info& type) {
  char* demangled = abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr);
  std::string name = demangled ? demangled : type.name();
  std::free(demangled);
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

}  // namespace

constinit Method kCallPeer{"__call__"};

ObjectHost& object_host() { return *installed_object_host; }
void set_object_host(ObjectHost& host) { installed_object_host = &host; }

void ObjectHost::attach(Object& object, void* peer) {
  object.peer_ = peer;
  for (int32_t handles = object.count_++; handles > 0; --handles) retain(peer);
}

void ObjectHost::detach(Object& object) {
  object.peer_ = nullptr;
  delete &object;
}

AnyHandle ObjectHost::stand_in(Object* object, void* peer) {
  object->peer_ = peer;
  retain(peer);
  return AnyHandle::adopt(object);
}

AnyHandle AnyHandle::adopt(Object* object) {
  AnyHandle handle;
  handle.object_ = object;
  object->count_ = 1;
  return handle;
}

AnyHandle::AnyHandle(Object* object) : object_(object) {
  if (!object) return;
  if (!object->is_shared()) {
    fail(ErrorKind::Value,
         "Something else can hold this {0} only if it comes from ef::make<{0}>().",
         object->class_name());
  }
  object->count_.fetch_add(1, std::memory_order_relaxed);
  if (object->peer_) object_host().retain(object->peer_);
}

void AnyHandle::fail_null() {
  fail(ErrorKind::Value, "A null Handle was used. Make its object with ef::make.");
}

void AnyHandle::release() noexcept {
  void* peer = object_->peer_;
  if (object_->count_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete object_;
  if (peer) object_host().release(peer);
}

std::string Object::class_name() const {
  if (peer_) return object_host().class_name(peer_);
  const ClassInfo* info = class_of(*this);
  return info ? std::string(info->name) : unqualified_name(typeid(*this));
}

void Object::visit_handles(HandleVisitor visit) {
  FieldList list;
  list_options(list);
  list_attributes(list);
  for (const Field& field : list.fields()) field.type->visit(field.address, visit);
}

Value Object::options_by_name() {
  FieldList list;
  list_options(list);
  std::vector<std::pair<std::string, Value>> items;
  for (const Field& field : list.fields()) items.emplace_back(field.name, field.read());
  return Value::dict(std::move(items));
}

void Object::set_options(const Value& dict) {
  FieldList list;
  list_options(list);
  for (size_t i = 0; i < dict.keys().size(); ++i) {
    const Field* field = list.find(dict.keys()[i]);
    if (!field) fail(ErrorKind::Value, "{} has no option '{}'.", class_name(), dict.keys()[i]);
    field->write(dict.items()[i], *this);
  }
  configure();
}

bool Object::peer_overrides(Method& method) const { return object_host().overrides(peer_, method); }

Value Object::call_peer(Method& method, std::initializer_list<Value> arguments) const {
  return object_host().call(peer_, method, {arguments.begin(), arguments.size()});
}

Nest Object::call_peer_for_tensors(Method& method, std::initializer_list<Value> arguments) const {
  return object_host().call_for_tensors(peer_, method, {arguments.begin(), arguments.size()});
}

}  // namespace ef
