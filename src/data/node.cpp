#include "data/node.h"

#include <algorithm>

#include "core/fail.h"
#include "data/elements.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/runtime/context.h"

namespace ef {
namespace pipeline {
namespace {

/// Streams call each other recursively, and a stage that is used twice is opened twice.
constexpr int kDeepestPipeline = 2000;
constexpr int64_t kMostRandomStages = 1 << 20;

void collect_draws(const Node& node, Run& run) {
  if (node.random_stages == 0) return;
  if (node.stage.random_key) {
    run.draws.push_back(
        {*node.stage.random_key, node.passes_begun.fetch_add(run.is_probe ? 0 : 1)});
  }
  for (const Dataset& input : node.stage.inputs) collect_draws(input.node(), run);
}

/// Visits each stage once, after its inputs.
void visit_stages(const Node& node, std::vector<const Node*>& seen,
                  FunctionRef<void(const Stage&)> visit) {
  if (std::ranges::find(seen, &node) != seen.end()) return;
  seen.push_back(&node);
  for (const Dataset& input : node.stage.inputs) visit_stages(input.node(), seen, visit);
  visit(node.stage);
}

}  // namespace

Node::Node(Stage description)
    : stage(std::move(description)),
      has_effects(stage.has_effects),
      spec_is_costly(stage.spec_is_costly),
      random_stages(stage.random_key ? 1 : 0) {
  for (const Dataset& input : stage.inputs) {
    const Node& earlier = input.node();
    has_effects |= earlier.has_effects;
    spec_is_costly |= earlier.spec_is_costly;
    random_stages += earlier.random_stages;
    depth = std::max(depth, earlier.depth + 1);
  }
  if (depth > kDeepestPipeline || random_stages > kMostRandomStages) {
    fail(ErrorKind::Value,
         "{}: the pipeline has too many stages ({} in a row). To join many datasets, use "
         "from_tensor_slices(datasets).flat_map(lambda dataset: dataset).",
         stage.name, depth);
  }
}

Dataset make_dataset(Stage stage) { return Dataset(make_ref<Node>(std::move(stage))); }

const Extent& extent_of(const Dataset& dataset) { return dataset.node().stage.extent; }

std::vector<Tensor> symbolic_sources(const Dataset& dataset) {
  std::vector<Tensor> sources;
  std::vector<const Node*> seen;
  visit_stages(dataset.node(), seen, [&](const Stage& stage) {
    for (const Tensor& tensor : stage.tensors) {
      if (tensor.is_symbolic()) sources.push_back(tensor);
    }
  });
  return sources;
}

int64_t new_random_key() {
  const GraphScope no_graph(nullptr);
  const Tensor key = next_random_key();
  return static_cast<int64_t>(scramble_pair(key.values<int64_t>()[0], key.values<int64_t>()[1]));
}

void check_at_least(std::string_view op, std::string_view argument, int64_t value, int64_t least) {
  if (value < least)
    fail("{}: `{}` must be at least {}, but it is {}.", op, argument, least, value);
}

Dataset with_checked_spec(Dataset dataset) {
  if (!dataset.node().spec_is_costly) dataset.element_spec();
  return dataset;
}

Ref<Run> begin_run(const Dataset& dataset, bool is_probe) {
  auto run = make_ref<Run>();
  run->is_probe = is_probe;
  collect_draws(dataset.node(), *run);
  return run;
}

Reader Pass::open() const {
  // Opened on first use, so that errors come from next(). The pass keeps the stage alive.
  struct OpenedStream final : Stream {
    explicit OpenedStream(Pass given) : pass(std::move(given)) {}
    std::optional<Chunk> next() override {
      if (!std::exchange(opened, true)) stream = pass.dataset_.node().stage.open(pass);
      return stream ? stream->next() : std::nullopt;
    }
    Pass pass;
    StreamPtr stream;
    bool opened = false;
  };
  return Reader(std::make_unique<OpenedStream>(*this));
}

Reader Pass::input(size_t index) const {
  const Stage& stage = dataset_.node().stage;
  Pass earlier = *this;
  earlier.dataset_ = stage.inputs[index];
  if (first_draws_ != kNotNumbered) {
    earlier.first_draws_ += stage.random_key ? 1 : 0;
    for (size_t i = 0; i < index; ++i) earlier.first_draws_ += stage.inputs[i].node().random_stages;
  }
  return earlier.open();
}

Reader Pass::nested(const Dataset& dataset, int64_t number) const {
  Pass inner(dataset, run_);
  inner.first_draws_ = kNotNumbered;
  inner.salt_ = scramble_pair(draws().pass, number);
  return inner.open();
}

Pass Pass::repetition(int64_t number) const {
  Pass again = *this;
  if (number > 0) again.salt_ = scramble_pair(salt_, number);
  return again;
}

Draws Pass::draws() const {
  const Draws own = first_draws_ == kNotNumbered ? Draws{*dataset_.node().stage.random_key, 0}
                                                 : run_->draws[first_draws_];
  return {own.key, static_cast<int64_t>(scramble_pair(~salt_, own.pass))};
}

bool Pass::is_probe() const { return run_->is_probe; }

Tensor Pass::value_of(const Tensor& tensor) const {
  for (const auto& [symbolic, value] : run_->feeds) {
    if (symbolic.storage() == tensor.storage()) return value.computed();
  }
  return tensor.computed();
}

bool Reader::pull() {
  chunk_ = {Nest(), 0, false};
  used_ = 0;
  if (!stream_) return false;
  check_stop();
  if (std::optional<Chunk> chunk = stream_->next()) {
    chunk_ = std::move(*chunk);
    return true;
  }
  stream_.reset();
  return false;
}

bool Reader::fill_to_read() {
  if (++reads_ == 0) check_stop();
  return fill();
}

std::optional<Chunk> Reader::next(int64_t most) {
  if (!fill_to_read()) return std::nullopt;
  const int64_t first = used_;
  used_ += std::min(most, available());
  if (used_ - first == chunk_.count) return std::move(chunk_);  // its count stays
  return chunk_.slice(first, used_ - first);
}

std::optional<Nest> Reader::next_element() {
  if (!fill_to_read()) return std::nullopt;
  ++used_;
  return chunk_.stacked ? chunk_.element(used_ - 1) : std::move(chunk_.values);
}

int64_t Reader::skip(int64_t count) {
  int64_t skipped = 0;
  while (skipped < count && fill()) {
    const int64_t step = std::min(count - skipped, available());
    used_ += step;
    skipped += step;
  }
  return skipped;
}

}  // namespace pipeline

const pipeline::Node& Dataset::node() const { return *node_; }

int64_t Dataset::cardinality() const { return node_->stage.extent.cardinality; }

Nest Dataset::as_element() const {
  return Nest::host(Ref<HostValue>::share(const_cast<pipeline::Node*>(node_.get())));
}

bool Dataset::is_nested(const Nest& component) {
  return component.kind() == Nest::Kind::Host &&
         dynamic_cast<const pipeline::Node*>(component.host_value().get()) != nullptr;
}

Dataset Dataset::nested(const Nest& component) {
  if (!is_nested(component)) {
    fail(ErrorKind::Type, "expected a dataset, but got {}.", to_string(component));
  }
  const auto* node = static_cast<const pipeline::Node*>(component.host_value().get());
  return Dataset(Ref<const pipeline::Node>::share(node));
}

std::string Dataset::explain(std::string_view language) const {
  std::string text;
  std::vector<const pipeline::Node*> seen;
  pipeline::visit_stages(*node_, seen, [&](const pipeline::Stage& stage) {
    text += stage.detail ? fmt::format("{}: {}\n", stage.name, stage.detail(language))
                         : stage.name + "\n";
  });
  return text;
}

}  // namespace ef
