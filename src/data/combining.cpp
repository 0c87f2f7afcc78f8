// The datasets that are made of several others.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "data/elements.h"
#include "data/node.h"

namespace ef {
namespace pipeline {
namespace {

std::vector<Reader> open_inputs(const Pass& pass, size_t count) {
  std::vector<Reader> readers;
  for (size_t i = 0; i < count; ++i) readers.push_back(pass.input(i));
  return readers;
}

int64_t shorter_count(int64_t a, int64_t b) {
  if (a == kUnknownCardinality || b == kUnknownCardinality) return kUnknownCardinality;
  return a == kInfiniteCardinality ? b : b == kInfiniteCardinality ? a : std::min(a, b);
}

int64_t summed_count(int64_t a, int64_t b) {
  if (a == kInfiniteCardinality || b == kInfiniteCardinality) return kInfiniteCardinality;
  int64_t sum = 0;
  return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? kUnknownCardinality : sum;
}

class ZipStream final : public Stream {
 public:
  ZipStream(Nest structure, std::vector<Reader> inputs)
      : structure_(std::move(structure)), inputs_(std::move(inputs)) {}

  std::optional<Chunk> next() override {
    int64_t count = INT64_MAX;
    bool stacked = true;
    std::exception_ptr failure;
    SmallVector<Reader*, 4> filled;
    for (Reader& input : inputs_) {
      try {
        if (!input.fill()) {
          if (!failure) return std::nullopt;
          break;
        }
        filled.push_back(&input);
        count = std::min(count, input.available());
        stacked = stacked && input.stacked();
      } catch (const std::exception&) {
        if (!failure) failure = std::current_exception();
      }
    }
    if (failure) {
      for (Reader* input : filled) input->skip(1);  // so that the inputs stay in step
      std::rethrow_exception(failure);
    }
    auto input = inputs_.begin();
    Nest values = map_components(structure_, [&](const Nest&) {
      return stacked ? input++->next(count)->values : *input++->next_element();
    });
    return Chunk{std::move(values), stacked ? count : 1, stacked};
  }

 private:
  Nest structure_;
  std::vector<Reader> inputs_;
};

/// A stage whose elements come from the first `count` of `inputs`.
Stage mixing_stage(const char* name, std::vector<Dataset> inputs, size_t count) {
  if (count == 0) fail(ErrorKind::Value, "{}: there must be at least one dataset.", name);
  const auto spec = [=] {
    Nest common = inputs[0].element_spec();
    for (size_t i = 1; i < count; ++i) common = common_spec(name, common, inputs[i].element_spec());
    return common;
  };
  return {.name = name, .inputs = std::move(inputs), .spec = spec};
}

void check_sampling_weights(const std::vector<double>& weights, size_t count) {
  if (weights.size() != count) {
    fail(ErrorKind::Value, "sample_from_datasets: there are {} datasets but {} weights.", count,
         weights.size());
  }
  for (const double weight : weights) {
    if (weight >= 0 && std::isfinite(weight)) continue;
    fail(ErrorKind::Value, "sample_from_datasets: a weight is {}.", weight);
  }
}

class SampleStream final : public Stream {
 public:
  /// Without weights, the input after the first `count` gives them.
  SampleStream(const Pass& pass, size_t count, std::vector<double> weights,
               const SampleOptions& options)
      : inputs_(open_inputs(pass, count)),
        weights_(std::move(weights)),
        choices_(pass, options.seed, options.rerandomize_each_iteration),
        stop_on_empty_(options.stop_on_empty_dataset) {
    if (weights_.empty()) weight_input_ = pass.input(count);
  }

  std::optional<Chunk> next() override {
    while (!std::ranges::all_of(inputs_, &Reader::ended) && read_weights()) {
      Reader* chosen = choose();
      if (!chosen && !weight_input_) break;
      if (chosen && chosen->fill()) return chosen->next(1);
      if (chosen && stop_on_empty_) break;
    }
    return std::nullopt;
  }

 private:
  bool read_weights() {
    if (!weight_input_) return true;
    const std::optional<Nest> element = weight_input_->next_element();
    if (!element) return false;
    weights_ = element->tensor().to_vector<double>();
    check_sampling_weights(weights_, inputs_.size());
    return true;
  }

  /// Null if all that have weight have ended.
  Reader* choose() {
    double total = 0;
    for (size_t i = 0; i < inputs_.size(); ++i) total += inputs_[i].ended() ? 0 : weights_[i];
    double rest = choices_.fraction(draws_++) * total;
    Reader* chosen = nullptr;
    for (size_t i = 0; i < inputs_.size() && rest >= 0; ++i) {
      if (inputs_[i].ended() || weights_[i] == 0) continue;
      chosen = &inputs_[i];
      rest -= weights_[i];
    }
    return chosen;
  }

  std::vector<Reader> inputs_;
  std::vector<double> weights_;
  std::optional<Reader> weight_input_;
  Choices choices_;
  int64_t draws_ = 0;
  bool stop_on_empty_;
};

Dataset sampled(std::vector<Dataset> inputs, size_t count, const std::vector<double>& weights,
                const SampleOptions& options) {
  Stage stage = mixing_stage("sample_from_datasets", std::move(inputs), count);
  stage.open = [=](const Pass& pass) -> StreamPtr {
    return std::make_unique<SampleStream>(pass, count, weights, options);
  };
  stage.random_key = key_unless_seeded(options.seed);
  return with_checked_spec(make_dataset(std::move(stage)));
}

size_t chosen_input(const Nest& choice, size_t count) {
  if (!choice.is_tensor() || !is_integer(choice.tensor().dtype()) || choice.tensor().rank() != 0) {
    fail(ErrorKind::Type, "choose_from_datasets: a choice must be an integer scalar, but it is {}.",
         to_string(choice));
  }
  const auto index = choice.tensor().item<int64_t>();
  if (index < 0 || index >= static_cast<int64_t>(count)) {
    fail("choose_from_datasets: the choice is {}, but there are {} datasets.", index, count);
  }
  return index;
}

}  // namespace
}  // namespace pipeline

Dataset Dataset::zip(const std::vector<Dataset>& datasets) {
  std::vector<Nest> parts;
  for (const Dataset& dataset : datasets) parts.push_back(dataset.as_element());
  return zip_nested(Nest::tuple(std::move(parts)));
}

Dataset Dataset::zip_nested(const Nest& datasets) {
  using namespace pipeline;
  std::vector<Dataset> inputs;
  const Nest structure = map_components(
      datasets, [&](const Nest& part) { return inputs.emplace_back(nested(part)).as_element(); });
  if (inputs.empty()) fail(ErrorKind::Type, "zip: there must be at least one dataset.");
  Extent extent = extent_of(inputs[0]);
  for (const Dataset& input : inputs) {
    const Extent& other = extent_of(input);
    extent.cardinality = shorter_count(extent.cardinality, other.cardinality);
    extent.distinct = shorter_count(extent.distinct, other.distinct);
    extent.examples = shorter_count(extent.examples, other.examples);
  }
  return make_dataset({
      .name = "zip",
      .inputs = inputs,
      .open = [structure, count = inputs.size()](const Pass& pass) -> StreamPtr {
        return std::make_unique<ZipStream>(structure, open_inputs(pass, count));
      },
      .spec =
          [structure] {
            return map_components(structure,
                                  [](const Nest& part) { return nested(part).element_spec(); });
          },
      .extent = extent,
  });
}

Dataset Dataset::enumerate(int64_t start) const { return zip({counter(start), *this}); }

Dataset Dataset::concatenate(const Dataset& other) const {
  using namespace pipeline;
  Stage stage = mixing_stage("concatenate", {*this, other}, 2);
  stage.open = [](const Pass& pass) {
    return stream_of([inputs = open_inputs(pass, 2)]() mutable {
      return inputs[inputs[0].fill() ? 0 : 1].next();
    });
  };
  const Extent &first = extent_of(*this), &second = extent_of(other);
  stage.extent.cardinality = summed_count(first.cardinality, second.cardinality);
  stage.extent.distinct = summed_count(first.distinct, second.distinct);
  stage.extent.examples = summed_count(first.examples, second.examples);
  return with_checked_spec(make_dataset(std::move(stage)));
}

Dataset Dataset::sample_from_datasets(std::vector<Dataset> datasets, std::vector<double> weights,
                                      SampleOptions options) {
  const size_t count = datasets.size();
  if (weights.empty()) weights.assign(count, 1);
  pipeline::check_sampling_weights(weights, count);
  if (count > 0 && std::accumulate(weights.begin(), weights.end(), 0.0) == 0) {
    fail(ErrorKind::Value, "sample_from_datasets: all weights are zero.");
  }
  return pipeline::sampled(std::move(datasets), count, weights, options);
}

Dataset Dataset::sample_from_datasets(std::vector<Dataset> datasets, const Dataset& weights,
                                      SampleOptions options) {
  const size_t count = datasets.size();
  datasets.push_back(weights);
  return pipeline::sampled(std::move(datasets), count, {}, options);
}

Dataset Dataset::choose_from_datasets(std::vector<Dataset> datasets, const Dataset& choices,
                                      bool stop_on_empty_dataset) {
  using namespace pipeline;
  const size_t count = datasets.size();
  datasets.push_back(choices);
  Stage stage = mixing_stage("choose_from_datasets", std::move(datasets), count);
  stage.open = [=](const Pass& pass) {
    return stream_of([=, inputs = open_inputs(pass, count),
                      chooser = pass.input(count)]() mutable -> std::optional<Chunk> {
      while (!std::ranges::all_of(inputs, &Reader::ended) && chooser.fill()) {
        Reader& chosen = inputs[chosen_input(*chooser.next_element(), count)];
        if (chosen.fill() || stop_on_empty_dataset) return chosen.next(1);
      }
      return std::nullopt;
    });
  };
  return with_checked_spec(make_dataset(std::move(stage)));
}

}  // namespace ef
