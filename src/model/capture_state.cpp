// Objects are numbered breadth first, so each one's key is the shortest path to it.
#include <deque>
#include <unordered_map>

#include "core/fail.h"
#include "eagerflow/nn/optimizer.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/runtime/context.h"
#include "io/json.h"
#include "model/saved_members.h"

namespace ef {
namespace {

std::string key_component(std::string_view name) {
  if (name.starts_with(kCompiledOptimizer)) return "optimizer";
  std::string escaped;
  for (const char c : name) escaped += c == '.' ? ".." : c == '/' ? ".S" : std::string(1, c);
  return escaped;
}

std::string attribute_key(std::string_view path, std::string_view attribute) {
  return fmt::format("{}.ATTRIBUTES/{}", path, attribute);
}

class LiveGraph {
 public:
  struct Entry {
    /// Several only for the root.
    std::vector<Value> values;
    /// Empty, or ends in a slash.
    std::string path;
    Json children = Json::object();
  };

  explicit LiveGraph(const std::vector<Value>& roots) {
    entries.push_back({roots, ""});
    for (const Value& root : roots) numbers.emplace(identity_of(root), 0);
    numbers.erase(nullptr);
    // NOLINTNEXTLINE(modernize-loop-convert): it grows
    for (size_t i = 0; i < entries.size(); ++i) {
      for (const Value& owner : entries[i].values) add_members(entries[i], owner);
    }
  }

  std::deque<Entry> entries;
  std::unordered_map<const void*, size_t> numbers;

 private:
  void add_members(Entry& entry, const Value& owner) {
    for (auto& [name, value] : saved_members_of(owner)) {
      if (entry.values.size() > 1 && entry.children.find(name)) {
        fail(ErrorKind::Value, "Checkpoint: its root has a member named '{}' too.", name);
      }
      const void* identity = identity_of(value);
      const size_t fresh = entries.size();
      const size_t number = identity ? numbers.emplace(identity, fresh).first->second : fresh;
      if (number == fresh) entries.push_back({{value}, entry.path + key_component(name) + "/"});
      entry.children.add(std::move(name), number);
    }
  }
};

/// A slot is saved if both its optimizer and its variable are.
void capture_slots(const LiveGraph& graph, size_t number, const Optimizer& optimizer, Json& slots,
                   NamedTensors& tensors) {
  for (const Variable& variable : optimizer.trained_variables()) {
    const auto found = graph.numbers.find(identity_of(variable));
    if (found == graph.numbers.end()) continue;
    for (const auto& [name, slot] : optimizer.named_slots_of(variable)) {
      const std::string key =
          attribute_key(fmt::format("{}.OPTIMIZER_SLOT/{}{}/", graph.entries[found->second].path,
                                    graph.entries[number].path, name),
                        kVariableValue);
      slots.push(Json::array().push(number).push(found->second).push(name).push(key));
      tensors.emplace_back(key, slot.snapshot());
    }
  }
}

}  // namespace

SavedState capture_state(const std::vector<Value>& roots) {
  const GraphScope no_graph(nullptr);
  const LiveGraph graph(roots);
  const RandomStream& stream = RandomStream::global();
  NamedTensors tensors;
  tensors.emplace_back(kGlobalStreamKey, constant({stream.seed(), stream.counter()}));
  Json nodes = Json::array();
  Json slots = Json::array();
  for (size_t number = 0; number < graph.entries.size(); ++number) {
    const LiveGraph::Entry& entry = graph.entries[number];
    Json keys = Json::object();
    const auto add = [&](std::string_view attribute, const Tensor& tensor) {
      tensors.emplace_back(attribute_key(entry.path, attribute), tensor);
      keys.add(std::string(attribute), tensors.back().first);
    };
    for (const Value& value : entry.values) {
      if (value.kind() == Value::Kind::Variable)
        add(kVariableValue, value.as_variable().snapshot());
      Object* object = saved_object(value);
      if (!object) continue;
      for (const auto& [attribute, tensor] : extra_state_of(*object)) add(attribute, tensor);
      if (const auto* optimizer = dynamic_cast<Optimizer*>(object)) {
        capture_slots(graph, number, *optimizer, slots, tensors);
      }
    }
    nodes.push(Json::object().add("children", entry.children).add("values", std::move(keys)));
  }
  return {std::move(tensors),
          Json::object().add("nodes", std::move(nodes)).add("slots", std::move(slots)).dump()};
}

std::vector<std::pair<std::string, Variable>> keyed_variables(const std::vector<Value>& roots) {
  std::vector<std::pair<std::string, Variable>> variables;
  const LiveGraph graph(roots);
  for (const LiveGraph::Entry& entry : graph.entries) {
    if (entry.values[0].kind() != Value::Kind::Variable) continue;
    variables.emplace_back(attribute_key(entry.path, kVariableValue),
                           entry.values[0].as_variable());
  }
  return variables;
}

}  // namespace ef
