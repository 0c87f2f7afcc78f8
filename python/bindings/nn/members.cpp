// Finds the variables and objects in a peer's attributes.
//
// This runs on every step, and an attribute may be a vocabulary or a replay buffer. So a long
// container that held no member is searched in full again only after a variable or a module has
// been made, or so seldom that it costs what a short one does. Otherwise a list's new items are.
#include <algorithm>

#include "nn/peer.h"

namespace ef::python {
namespace {

class MemberFinder {
 public:
  MemberFinder(bool sorted, std::span<const DataContainer> known, std::vector<Member>& members)
      : sorted_(sorted), known_(known), members_(members) {}

  /// Returns the outermost long containers that hold no member.
  std::vector<DataContainer> search_attributes(PyObject* dict) {
    search_dict(dict);
    return std::move(data_);
  }

 private:
  static constexpr Py_ssize_t kLongContainer = 256;
  static constexpr size_t kMaxDepth = 8;

  void search(PyObject* value) {
    constexpr unsigned long kSequence = Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS;
    const unsigned long flags = Py_TYPE(value)->tp_flags;
    if (flags & (kSequence | Py_TPFLAGS_DICT_SUBCLASS)) {
      if (path_.size() == kMaxDepth || std::ranges::count(path_, value) > 0) return;
      path_.push_back(value);
      search_container(value, (flags & kSequence) ? Py_SIZE(value) : PyDict_GET_SIZE(value));
      path_.pop_back();
    } else if (!(flags & Py_TPFLAGS_HEAPTYPE)) {
      return;
    } else if (Object* object = object_of(value)) {
      members_.push_back({.object = object});
    } else if (is_variable(value) && unbox<Variable>(value).defined()) {
      members_.push_back({.variable = unbox<Variable>(value).state().get()});
    }
  }

  void search_container(PyObject* container, Py_ssize_t size) {
    if (size < kLongContainer) return search_items(container, 0);
    const size_t members_before = members_.size();
    const size_t data_before = data_.size();
    DataContainer data{container, size, members_made, 0};
    const auto known = std::ranges::find(known_, container, &DataContainer::address);
    if (known != known_.end() && known->searched_at == members_made &&
        known->skips < size / kLongContainer) {
      data.skips = known->skips + 1;
      if (!PyDict_Check(container)) search_items(container, known->size);
    } else {
      search_items(container, 0);
    }
    if (members_.size() > members_before) return;
    data_.resize(data_before);
    data_.push_back(data);
  }

  void search_items(PyObject* container, Py_ssize_t first) {
    if (PyDict_Check(container)) return search_dict(container);
    for (Py_ssize_t i = first; i < Py_SIZE(container); ++i) {
      search(PySequence_Fast_GET_ITEM(container, i));
    }
  }

  void search_dict(PyObject* dict) {
    struct Found {
      PyObject* key;
      std::vector<Member> members;
    };
    std::vector<Found> by_key;
    const size_t before = members_.size();
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value);) {
      const size_t start = members_.size();
      search(value);
      if (sorted_ && members_.size() > start) {
        by_key.push_back({key, {members_.begin() + start, members_.end()}});
      }
    }
    const auto named = [](const Found& found) { return PyUnicode_Check(found.key); };
    if (by_key.size() < 2 || !std::ranges::all_of(by_key, named)) return;
    std::ranges::sort(
        by_key, [](const Found& a, const Found& b) { return PyUnicode_Compare(a.key, b.key) < 0; });
    members_.resize(before);
    for (const Found& found : by_key) {
      members_.insert(members_.end(), found.members.begin(), found.members.end());
    }
  }

  bool sorted_;
  std::span<const DataContainer> known_;
  std::vector<DataContainer> data_;
  std::vector<Member>& members_;
  SmallVector<PyObject*, kMaxDepth> path_;
};

}  // namespace

void find_members(Peer& peer, bool sorted, std::vector<Member>& members) {
  if (!peer.dict || PyDict_GET_SIZE(peer.dict) == 0) return;
  std::span<const DataContainer> known;
  if (peer.data_containers) known = *peer.data_containers;
  std::vector<DataContainer> found =
      MemberFinder(sorted, known, members).search_attributes(peer.dict);
  if (!peer.data_containers && !found.empty())
    peer.data_containers = new std::vector<DataContainer>;
  if (peer.data_containers) *peer.data_containers = std::move(found);
}

}  // namespace ef::python
