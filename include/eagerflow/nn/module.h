// A named owner of variables and of other modules.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "eagerflow/core/name_scope.h"
#include "eagerflow/nn/options.h"

namespace ef {

/// Its members are what track() was given and, if it has a peer, the variables and objects in the
/// peer's attributes, also inside lists, tuples and dicts. Every list here names each item once.
class Module : public Object {
 public:
  static constexpr std::string_view kFamily = "modules";

  /// Without a name it gets one from its class.
  explicit Module(std::string name = {});
  ~Module() override;

  const std::string& name() const { return label().text; }
  void set_name(std::string name);
  const Label& label() const;

  /// Its own variables, the trainable ones first, then those of each module inside it.
  std::vector<Variable> variables() const;
  std::vector<Variable> trainable_variables() const;
  std::vector<Variable> non_trainable_variables() const;

  /// The modules directly inside this one.
  std::vector<Module*> children() const;
  /// Visits this module and then, depth first, every object inside it, such as layers and metrics.
  void for_each_object(FunctionRef<void(Object&)> visit) const;

  /// Makes a variable or a module a member, and returns it.
  Variable track(Variable variable);
  template <class T>
  T& track(Handle<T> member) {
    T& result = *member;
    track_object(std::move(member));
    return result;
  }
  /// Makes a member: `Dense& head = add<Dense>({.units = 10});`.
  template <class T, class... Args>
  T& add(Args&&... args) {
    return track(make<T>(std::forward<Args>(args)...));
  }
  template <class T>
  T& add(typename T::Options options) {
    return track(make<T>(std::move(options)));
  }
  template <class T>
  T& add(typename T::Options options, typename T::CommonOptions common) {
    return track(make<T>(std::move(options), std::move(common)));
  }
  void untrack(const Object& member);

  /// Whether its variables count among those of a module that holds it. A metric's do not.
  virtual bool contributes_variables() const { return true; }
  /// False keeps its own variables out of trainable_variables().
  virtual bool trainable() const { return true; }

  void list_options(FieldList& fields) override;
  void configure() override;
  void visit_handles(HandleVisitor visit) override;

 protected:
  /// What track() does with an object.
  virtual void track_object(AnyHandle member);
  /// tf.Module lists the attributes of its peer by name; Keras, in the order they were set.
  virtual bool sorts_attributes() const { return true; }
  /// The name of a module that was given none.
  virtual std::string default_name() const;

  /// Empty until it is given or first needed.
  mutable std::optional<std::string> name_;

 private:
  friend class ModuleTree;
  struct Members;

  mutable Ref<Label> label_;
  std::unique_ptr<Members> members_;
};

/// Changes whenever a module under `root` gains or loses a member, or a layer's `trainable`
/// changes. It may also change for other reasons. It costs about 10 ns for each attribute of a
/// peer.
uint64_t structure_version(const Module& root);

/// "MaxPooling2D" gives "max_pooling2d".
std::string to_snake_case(std::string_view class_name);
/// `stem` the first time, then "stem_1", "stem_2" and so on.
std::string unique_name(std::string_view stem);
/// Starts every count of unique_name() again.
void reset_unique_names();

}  // namespace ef
