// What a host language provides so that its objects can be the peers of Objects.
#pragma once

#include <string>
#include <vector>

#include "eagerflow/nn/value.h"

namespace ef {

class Layer;
struct CallOptions;

/// A variable or an object that a module holds. It is borrowed.
struct Member {
  Object* object = nullptr;
  detail::VariableState* variable = nullptr;
  bool operator==(const Member&) const = default;
};

class ObjectHost {
 public:
  /// Any thread may call these.
  virtual void retain(void* peer) noexcept = 0;
  virtual void release(void* peer) noexcept = 0;

  virtual std::string class_name(void* peer) = 0;
  virtual bool overrides(void* peer, Method& method) = 0;
  virtual Value call(void* peer, Method& method, std::span<const Value> arguments) = 0;
  virtual Nest call_for_tensors(void* peer, Method& method, std::span<const Value> arguments) = 0;
  /// Appends what the peer's attributes hold, in the order they were set or by name.
  virtual void list_members(void* peer, bool sorted, std::vector<Member>& members) = 0;

  /// Calls a method of a layer's peer, with the arguments that its signature takes.
  virtual Nest call_layer(Layer& layer, Method& method, const Nest& inputs,
                          const CallOptions& options) = 0;
  virtual Tensor call_initializer(void* peer, const Shape& shape, DType dtype) = 0;
  /// Calls a peer's build().
  virtual void build_layer(Layer& layer, const Value& shapes, const CallOptions& options) = 0;

  /// Gives `object`, which has no peer, a peer that owns it until it calls detach().
  void attach(Object& object, void* peer);
  /// Deletes the object. No Handle refers to it, since each would have kept the peer alive.
  static void detach(Object& object);
  /// Owns `object`, which is new, as a stand-in for a host value that does not own it in turn.
  AnyHandle stand_in(Object* object, void* peer);
  /// The number of Handles to an object that has no peer.
  static int32_t use_count(const Object& object) { return object.count_.load(); }

 protected:
  ~ObjectHost() = default;
};

/// Only an object with a peer may ask for the host.
ObjectHost& object_host();
/// The host must live as long as the process.
void set_object_host(ObjectHost& host);

/// Calls the peer itself, as a function.
extern Method kCallPeer;

}  // namespace ef
