#include "model/saved_members.h"

#include <unordered_set>

#include "core/fail.h"
#include "eagerflow/data/dataset.h"
#include "eagerflow/nn/layers/core.h"
#include "model/training_state.h"
#include "nn/module_tree.h"

namespace ef {
namespace {

constexpr std::string_view kLayerStreams = "RANDOM_STREAMS";
constexpr std::string_view kTrainingFacts = "TRAINING_FACTS";

constinit Method kPeerMembers{"_checkpoint_members"};
constinit Method kPeerState{"_checkpoint_state"};
constinit Method kRestorePeerState{"_restore_checkpoint_state"};

struct BorrowedModule final : Object {
  explicit BorrowedModule(Module& borrowed) : module(borrowed) {}
  Module& module;
};

struct BorrowedIterator final : Object {
  explicit BorrowedIterator(DatasetIterator& borrowed) : iterator(borrowed) {}
  DatasetIterator& iterator;
};

class SavedMemberList {
 public:
  std::vector<SavedMember> members;

  /// Leaves out what holds no state, and a name that is taken.
  void add(std::string name, const Value& value) {
    if (!holds_state(value) || !names_.insert(name).second) return;
    note(value);
    members.push_back({std::move(name), value});
  }
  void add_items(const Value& container) {
    for (size_t i = 0; i < container.items().size(); ++i) {
      add(container.is_sequence() ? std::to_string(i) : container.keys()[i], container.items()[i]);
    }
  }
  /// For one that is not listed yet: "stem", then "stem-1" and so on.
  void add_unnamed(const std::string& stem, const Value& value) {
    if (listed_.contains(identity_of(value))) return;
    std::string name = stem;
    for (int repeat = 1; names_.contains(name); ++repeat) name = fmt::format("{}-{}", stem, repeat);
    add(std::move(name), value);
  }
  void note(const Value& value) {
    if (const void* identity = identity_of(value)) listed_.insert(identity);
    for (const Value& item : value.items()) note(item);
  }
  bool has(const Object& object) const {
    return listed_.contains(object.peer() ? object.peer() : &object);
  }

 private:
  static bool holds_state(const Value& value) {
    if (value.kind() == Value::Kind::Variable) return true;
    if (Object* object = saved_object(value)) {
      return dynamic_cast<Module*>(object) || dynamic_cast<BorrowedIterator*>(object) ||
             object->overridden(kPeerState);
    }
    for (const Value& item : value.items()) {
      if (holds_state(item)) return true;
    }
    return false;
  }

  std::unordered_set<std::string> names_;
  std::unordered_set<const void*> listed_;
};

/// A layer's number among those with weights does not depend on the others, such as dropout, but it
/// is known only once those before it are built.
void add_numbered_layers(std::span<const AnyHandle> tracked, SavedMemberList& list) {
  std::vector<Handle<Layer>> layers;
  for (const AnyHandle& member : tracked) {
    auto* layer = dynamic_cast<Layer*>(member.object());
    if (layer && !dynamic_cast<InputLayer*>(layer) && !list.has(*layer)) layers.push_back(*layer);
  }
  int with_weights = 0;
  for (const Handle<Layer>& layer : layers) {
    if (!layer->built()) break;
    if (layer->variables().empty()) continue;
    list.add(fmt::format("layer_with_weights-{}", with_weights++), layer);
  }
  for (size_t i = 0; i < layers.size(); ++i) list.add(fmt::format("layer-{}", i), layers[i]);
}

/// The number in a default name depends on what else the process has made.
std::string stem_of_variable(const Variable& variable) {
  const std::string name = variable.name().substr(variable.name().rfind('/') + 1);
  return name.starts_with("variable_") ? "variable" : name;
}

void add_module_members(Module& module, SavedMemberList& list) {
  if (module.overridden(kPeerMembers)) list.add_items(module.call_peer(kPeerMembers, {}));
  if (const auto* checkpoint = dynamic_cast<Checkpoint*>(&module)) {
    for (const auto& [name, value] : checkpoint->members()) list.add(name, value);
  }
  FieldList fields;
  module.list_attributes(fields);
  module.list_options(fields);
  for (const Field& field : fields.fields()) list.add(std::string(field.name), field.read());

  if (const auto* optimizer = dynamic_cast<Optimizer*>(&module)) {
    // Slots are saved with the variables that they belong to.
    for (const Variable& variable : optimizer->trained_variables()) {
      for (const auto& [name, slot] : optimizer->named_slots_of(variable)) list.note(slot);
    }
  }
  const auto& tracked = ModuleTree::members_of(module);
  for (const auto& [variable, was_trainable] : tracked.variables) {
    list.add_unnamed(stem_of_variable(variable), variable);
  }
  add_numbered_layers(tracked.objects, list);
  for (const AnyHandle& member : tracked.objects) {
    if (!dynamic_cast<Layer*>(member.object())) list.add_unnamed("module", member);
  }
  if (const auto* model = dynamic_cast<Trainer*>(&module); model && model->optimizer()) {
    list.add(std::string(kCompiledOptimizer) + model->optimizer()->class_name(),
             model->optimizer());
  }
}

// The count of examples, whether it is final, the global stream's seed and counter, and then the
// outputs that give logits.
constexpr size_t kFixedFactCount = 4;

Tensor facts_of_model(const Trainer& model) {
  const TrainingFacts facts = model.training_facts();
  const RandomStream& stream = RandomStream::global();
  std::vector<int64_t> numbers{facts.example_count, facts.example_count_is_final, stream.seed(),
                               stream.counter()};
  for (const int64_t output : facts.logit_outputs) numbers.push_back(output);
  return constant(numbers);
}

void set_facts_of_model(Trainer& model, std::span<const int64_t> numbers) {
  if (numbers.size() < kFixedFactCount || numbers[0] < 0) {
    fail(ErrorKind::DataLoss, "What was saved about the training of '{}' is damaged.",
         model.name());
  }
  if (!model.compiled()) return;
  model.set_training_facts(
      {{numbers.begin() + kFixedFactCount, numbers.end()}, numbers[0], numbers[1] != 0});
  TrainingState::of(model).saved_stream = {numbers[2], numbers[3]};
}

}  // namespace

Value borrowed_module(Module& module) {
  return module.is_shared() ? Value(Handle<Module>(module)) : make<BorrowedModule>(module);
}

Value borrowed_iterator(DatasetIterator& iterator) { return make<BorrowedIterator>(iterator); }

Object* saved_object(const Value& value) {
  Object* object = value.object().object();
  auto* borrowed = dynamic_cast<BorrowedModule*>(object);
  return borrowed ? &borrowed->module : object;
}

const void* identity_of(const Value& value) {
  if (value.kind() == Value::Kind::Variable) return value.as_variable().state().get();
  const Object* object = saved_object(value);
  return object && object->peer() ? object->peer() : object;
}

std::vector<SavedMember> saved_members_of(const Value& owner) {
  SavedMemberList list;
  list.add_items(owner);
  if (auto* module = dynamic_cast<Module*>(saved_object(owner))) add_module_members(*module, list);
  return std::move(list.members);
}

NamedTensors extra_state_of(Object& object) {
  NamedTensors state;
  if (const auto* borrowed = dynamic_cast<BorrowedIterator*>(&object)) {
    state.emplace_back(kOwnState, constant(borrowed->iterator.position()));
  } else if (object.overridden(kPeerState)) {
    const Nest own = object.call_peer_for_tensors(kPeerState, {});
    if (!own.is_none()) state.emplace_back(kOwnState, own.tensor());
  }
  if (auto* module = dynamic_cast<Module*>(&object)) {
    std::vector<int64_t> numbers;
    for (const RandomStream& stream : ModuleTree::members_of(*module).streams) {
      numbers.push_back(stream.seed());
      numbers.push_back(stream.counter());
    }
    if (!numbers.empty()) state.emplace_back(kLayerStreams, constant(numbers));
  }
  if (const auto* model = dynamic_cast<Trainer*>(&object); model && model->compiled()) {
    state.emplace_back(kTrainingFacts, facts_of_model(*model));
  }
  return state;
}

void set_extra_state(Object& object, std::string_view attribute, const Tensor& state) {
  if (attribute == kOwnState) {
    if (auto* borrowed = dynamic_cast<BorrowedIterator*>(&object)) {
      borrowed->iterator.restore(state.to_vector<int64_t>());
    } else if (object.overridden(kRestorePeerState)) {
      object.call_peer(kRestorePeerState, {state});
    }
  } else if (auto* model = dynamic_cast<Trainer*>(&object); model && attribute == kTrainingFacts) {
    set_facts_of_model(*model, state.values<int64_t>());
  } else if (auto* module = dynamic_cast<Module*>(&object); module && attribute == kLayerStreams) {
    const std::span<const int64_t> numbers = state.values<int64_t>();
    const std::vector<RandomStream>& streams = ModuleTree::members_of(*module).streams;
    for (size_t i = 0; i < streams.size() && 2 * i + 1 < numbers.size(); ++i) {
      streams[i].reset(numbers[2 * i], numbers[2 * i + 1]);
    }
  }
}

}  // namespace ef
