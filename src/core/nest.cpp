#include "eagerflow/core/nest.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"

namespace ef {

struct Nest::Children final : RefCounted {
  std::vector<Nest> items;
  std::vector<std::string> keys;
  std::vector<size_t> sorted;  // a dict's positions in the order of their keys

  /// The position of the n-th item of a walk.
  size_t position(size_t n) const { return sorted.empty() ? n : sorted[n]; }
};

Nest::Nest(std::initializer_list<Tensor> tensors) : Nest(std::vector<Tensor>(tensors)) {}

Nest::Nest(const std::vector<Tensor>& tensors)
    : Nest(list(std::vector<Nest>(tensors.begin(), tensors.end()))) {}

Nest Nest::list(std::vector<Nest> items) {
  Nest nest = tuple(std::move(items));
  nest.kind_ = Kind::List;
  return nest;
}

Nest Nest::tuple(std::vector<Nest> items, Ref<HostValue> host_type) {
  auto children = make_ref<Children>();
  children->items = std::move(items);
  Nest nest;
  nest.kind_ = Kind::Tuple;
  nest.children_ = children;
  nest.host_ = std::move(host_type);
  return nest;
}

Nest Nest::dict(std::vector<std::pair<std::string, Nest>> items, Ref<HostValue> host_type) {
  auto children = make_ref<Children>();
  for (auto& [key, item] : items) {
    children->keys.push_back(std::move(key));
    children->items.push_back(std::move(item));
  }
  children->sorted.resize(items.size());
  std::iota(children->sorted.begin(), children->sorted.end(), 0);
  std::sort(children->sorted.begin(), children->sorted.end(),
            [&](size_t a, size_t b) { return children->keys[a] < children->keys[b]; });
  Nest nest;
  nest.kind_ = Kind::Dict;
  nest.children_ = children;
  nest.host_ = std::move(host_type);
  return nest;
}

Nest Nest::host(Ref<HostValue> value) {
  Nest nest;
  nest.kind_ = Kind::Host;
  nest.host_ = std::move(value);
  return nest;
}

void Nest::fail_not_a_tensor() const {
  fail(ErrorKind::Value, "expected a single tensor, but got {}.", to_string(*this));
}

std::span<const Nest> Nest::items() const {
  return children_ ? std::span<const Nest>(children_->items) : std::span<const Nest>();
}

std::span<const std::string> Nest::keys() const {
  return children_ ? std::span<const std::string>(children_->keys) : std::span<const std::string>();
}

const Nest& Nest::operator[](size_t index) const {
  if (index >= size())
    fail(ErrorKind::Index, "there is no item {} in {}.", index, to_string(*this));
  return items()[index];
}

const Nest& Nest::operator[](std::string_view key) const {
  const Nest* item = find(key);
  if (!item) fail(ErrorKind::Key, "there is no item '{}' in {}.", key, to_string(*this));
  return *item;
}

const Nest* Nest::find(std::string_view key) const {
  const auto found = std::find(keys().begin(), keys().end(), key);
  return found == keys().end() ? nullptr : &items()[found - keys().begin()];
}

void Nest::for_each(FunctionRef<void(const Tensor&)> visit) const {
  if (is_tensor()) visit(tensor_);
  for (size_t n = 0; n < size(); ++n) items()[children_->position(n)].for_each(visit);
}

Nest Nest::map(FunctionRef<Nest(const Tensor&)> transform) const {
  if (is_tensor()) return transform(tensor_);
  if (!children_) return *this;
  auto children = make_ref<Children>();
  children->keys = children_->keys;
  children->sorted = children_->sorted;
  children->items.resize(size());
  for (size_t n = 0; n < size(); ++n) {
    const size_t position = children_->position(n);
    children->items[position] = items()[position].map(transform);
  }
  Nest nest = *this;
  nest.children_ = children;
  return nest;
}

std::vector<Tensor> Nest::flatten() const {
  std::vector<Tensor> tensors;
  for_each([&](const Tensor& tensor) { tensors.push_back(tensor); });
  return tensors;
}

Nest Nest::pack(std::span<const Tensor> tensors) const {
  size_t used = 0;
  Nest packed =
      map([&](const Tensor&) { return used++ < tensors.size() ? tensors[used - 1] : Tensor(); });
  if (used != tensors.size()) {
    fail(ErrorKind::Value, "{} tensors do not fit the structure {}, which has {}.", tensors.size(),
         to_string(*this), used);
  }
  return packed;
}

bool Nest::same_structure(const Nest& other) const {
  if (kind_ != other.kind_ && !(is_sequence() && other.is_sequence())) return false;
  if (size() != other.size()) return false;
  for (size_t i = 0; i < size(); ++i) {
    const Nest* counterpart = is_dict() ? other.find(keys()[i]) : &other.items()[i];
    if (!counterpart || !items()[i].same_structure(*counterpart)) return false;
  }
  return true;
}

std::string to_string(const Nest& nest) {
  if (nest.is_none()) return "None";
  if (nest.kind() == Nest::Kind::Host) return "<object>";
  if (nest.is_tensor()) return fmt::format("{} {}", nest.tensor().dtype(), nest.tensor().shape());
  const char* brackets = nest.is_dict() ? "{}" : nest.kind() == Nest::Kind::List ? "[]" : "()";
  std::string text(1, brackets[0]);
  for (size_t i = 0; i < nest.size(); ++i) {
    if (i > 0) text += ", ";
    if (nest.is_dict()) text += fmt::format("'{}': ", nest.keys()[i]);
    text += to_string(nest[i]);
  }
  return text + brackets[1];
}

}  // namespace ef
