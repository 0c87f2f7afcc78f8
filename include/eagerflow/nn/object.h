// The base of everything that has options and that a host language may subclass: layers, losses,
// metrics, optimizers, initializers and callbacks.
//
// An object may have a peer in the host language. Every Handle to it then also holds one reference
// to the peer, so the peer lives as long as C++ needs it, and the host's cycle collector can
// account for each reference by following visit_handles().
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "eagerflow/core/function_ref.h"

namespace ef {

class AnyHandle;
class FieldList;
class Nest;
class Value;

using HandleVisitor = FunctionRef<void(AnyHandle&)>;

/// A method that a peer may override. Define each once: `constinit Method kBuild{"build"};`.
struct Method {
  const char* name;
  /// For the host's use: its form of the name, and a function that is known to be no override.
  void* host_name = nullptr;
  void* host_forwarder = nullptr;
};

class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  /// The peer's class name, else the registered name, else the C++ name.
  std::string class_name() const;

  /// Appends the constructor's arguments, in positional order. Configured does this for you.
  virtual void list_options(FieldList& /*fields*/) {}
  /// Appends other members that the host may read and write by name: see EF_ATTRIBUTES.
  virtual void list_attributes(FieldList& /*fields*/) {}
  /// Checks the options and derives what depends on them. It runs after construction by make() or
  /// the host, and again whenever the host changes an option.
  virtual void configure() {}
  /// Visits each Handle that this object holds, exactly once. Options and attributes are covered;
  /// an override adds the other members.
  virtual void visit_handles(HandleVisitor visit);

  /// The options as a dict. Objects among them stay objects.
  Value options_by_name();
  /// Sets options from a dict, then configures. An unknown name is an error.
  void set_options(const Value& dict);

  /// The host's object that stands for this one, or null.
  void* peer() const { return peer_; }
  /// Whether the peer replaces `method`, in its class or on the instance. Costs about 20 ns.
  bool overridden(Method& method) const { return peer_ && peer_overrides(method); }
  /// Calls the peer's method. The result is converted as an option would be.
  Value call_peer(Method& method, std::initializer_list<Value> arguments) const;
  /// The same for a method that returns tensors, or arrays and numbers that become tensors.
  Nest call_peer_for_tensors(Method& method, std::initializer_list<Value> arguments) const;

  /// False for an object on the stack or inside another, which no Handle may refer to.
  bool is_shared() const { return count_.load(std::memory_order_relaxed) > 0; }

 private:
  friend class AnyHandle;
  friend class ObjectHost;
  bool peer_overrides(Method& method) const;

  mutable std::atomic<int32_t> count_{0};
  void* peer_ = nullptr;
};

/// The untyped part of Handle.
class AnyHandle {
 public:
  AnyHandle() = default;
  AnyHandle(const AnyHandle& other) : AnyHandle(other.object_) {}
  AnyHandle(AnyHandle&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  AnyHandle& operator=(AnyHandle other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~AnyHandle() {
    if (object_) release();
  }

  Object* object() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  void reset() { *this = AnyHandle(); }

  /// Takes ownership of an object that `new` has just made.
  static AnyHandle adopt(Object* object);
  /// Another owner of `object`, which may be null. Throws if it did not come from make().
  explicit AnyHandle(Object* object);

 protected:
  [[noreturn, gnu::cold]] static void fail_null();

 private:
  void release() noexcept;

  Object* object_ = nullptr;
};

/// A new object of the registered class `name` in `family`, with default options, configured.
AnyHandle create_object(std::string_view family, std::string_view name);

/// A shared owner of an object. It can be called if the object can.
template <class T>
class Handle : public AnyHandle {
 public:
  Handle() = default;
  Handle(std::nullptr_t) {}
  /// Shares an object that a Handle already owns.
  Handle(T& object) : AnyHandle(&object) {}
  template <class Derived>
  requires std::is_base_of_v<T, Derived> Handle(Handle<Derived> other)
      : AnyHandle(std::move(other)) {}
  /// A built-in by its Keras name: `Handle<Initializer> initializer = "he_normal";`.
  Handle(const char* name) : AnyHandle(create_object(T::kFamily, name)) {}
  /// `handle` must be null or refer to a T.
  static Handle unchecked(AnyHandle handle) {
    Handle result;
    static_cast<AnyHandle&>(result) = std::move(handle);
    return result;
  }

  T* get() const { return static_cast<T*>(object()); }
  T* operator->() const { return &**this; }
  /// Throws a Value error if it is null.
  T& operator*() const {
    if (!object()) fail_null();
    return *get();
  }
  template <class... Args>
  auto operator()(Args&&... args) const {
    return (**this)(std::forward<Args>(args)...);
  }
};

/// A new object: `make<MyBlock>(64)`.
template <class T, class... Args>
Handle<T> make(Args&&... args) {
  auto handle = Handle<T>::unchecked(AnyHandle::adopt(new T(std::forward<Args>(args)...)));
  handle.object()->configure();
  return handle;
}
/// A new object from its options: `make<Dense>({.units = 10, .activation = "relu"})`.
template <class T>
Handle<T> make(typename T::Options options) {
  return make<T, typename T::Options>(std::move(options));
}
/// The same with the options of its base: `make<Dense>({.units = 10}, {.name = "head"})`.
template <class T>
Handle<T> make(typename T::Options options, typename T::CommonOptions common) {
  return make<T, typename T::Options, typename T::CommonOptions>(std::move(options),
                                                                 std::move(common));
}

}  // namespace ef
