// Pipelines and their iterators. eagerflow/data gives them TensorFlow's signatures.
#include "data/crossing.h"
#include "eagerflow/core/host.h"
#include "eagerflow/data/dataset_batches.h"
#include "eagerflow/data/stage.h"
#include "eagerflow/graph/graph.h"

namespace ef::python {
namespace {

using OptionalCount = std::optional<int64_t>;
using Counts = std::vector<int64_t>;
using Datasets = std::vector<Dataset>;

uint64_t id_of_function_graph() {
  const Graph* graph = Graph::current();
  return graph && graph->role() == Graph::Role::Function ? graph->id() : 0;
}

struct PipelineIterator {
  DatasetIterator iterator;
  uint64_t home_graph = id_of_function_graph();

  /// A function that is being traced must not freeze the elements of an iterator from outside.
  bool is_captured() const {
    return id_of_function_graph() != 0 && id_of_function_graph() != home_graph;
  }
};

nb::object next_of_iterator(nb::handle self) {
  auto& state = nb::cast<PipelineIterator&>(self);
  if (state.is_captured()) return self.attr("get_next")();
  const std::optional<Nest> element = state.iterator.next();
  if (!element) throw nb::stop_iteration();
  return wrap_element(*element);
}

void bind_pipeline_iterator(nb::module_& m) {
  const nb::class_<PipelineIterator> type =
      nb::class_<PipelineIterator>(m, "PipelineIterator", "One pass over a pipeline.")
          .def(
              "__init__",
              [](PipelineIterator* self, const Dataset& pipeline, nb::handle fed) {
                DatasetIterator::Feeds feeds;
                if (const std::vector<Tensor> values = to_tensors(fed); !values.empty()) {
                  for (const Tensor& source : pipeline::symbolic_sources(pipeline)) {
                    feeds.emplace_back(source, values.at(feeds.size()));
                  }
                }
                new (self) PipelineIterator{DatasetIterator(pipeline, std::move(feeds))};
              },
              nb::arg("pipeline"), nb::arg("fed"),
              "`fed` is empty, or has a value for each of the pipeline's symbolic sources.");
  def(type, "__next__(self)", "The next element.", &next_of_iterator);
  def(type, "_is_captured(self)", "Whether a function is being traced that did not make it.",
      [](const PipelineIterator& self) { return self.is_captured(); });
  def(type, "_position(self)", "The integers from which `_restore` goes on.",
      [](const PipelineIterator& self) { return self.iterator.position(); });
  def(type, "_restore(self, position)", "Goes on from what `_position` returned.",
      [](PipelineIterator& self, const Counts& position) { self.iterator.restore(position); });
}

void bind_pipeline_sources(nb::module_& m) {
  def(m, "data_from_tensors(element)", "One element.",
      [](const Element& element) { return Dataset::from_tensors(element.nest); });
  def(m, "data_from_tensor_slices(tensors)", "The slices along axis 0.",
      [](const Element& tensors) { return Dataset::from_tensor_slices(tensors.nest); });
  def(m, "data_from_list(elements)", "These elements.", [](nb::handle objects) {
    std::vector<Nest> elements;
    for (nb::handle object : objects) elements.push_back(to_element(object));
    return Dataset::from_list(elements);
  });
  def(m, "data_from_generator(source, spec)", "What `source`, which is held weakly, gives.",
      [](nb::handle source, const Element& spec) {
        return Dataset::from_generator(to_generator(source), spec.nest);
      });
  def(m, "data_spec_tensor(spec)", "A TensorSpec as a part of a pipeline's spec.",
      [](nb::handle spec) { return spec_tensor(to_tensor_type(spec)); });
  def(m, "data_range(start, stop, step, dtype)", "Evenly spaced numbers.",
      [](int64_t start, int64_t stop, int64_t step, DType dtype) {
        return Dataset::range(start, stop, step, dtype);
      });
  def(m, "data_counter(start, step, dtype)", "Endless evenly spaced numbers.", &Dataset::counter);
  def(m, "data_random(seed, rerandomize)", "Endless random integers.", &Dataset::random);
  def(m, "data_zip(outline, pipelines)",
      "Elements like `outline`, whose tensors give the numbers of the pipelines.",
      [](const Element& outline, const Datasets& inputs) {
        return Dataset::zip_nested(outline.nest.map(
            [&](const Tensor& number) { return inputs.at(number.item<size_t>()).as_element(); }));
      });
  def(m, "data_sample(pipelines, weights, seed, stop_on_empty, rerandomize)",
      "Draws from pipelines by `weights`: numbers, or a pipeline of vectors.",
      [](Datasets inputs, nb::handle weights, OptionalCount seed, bool stop, bool rerandomize) {
        const SampleOptions options{seed, stop, rerandomize};
        if (nb::isinstance<Dataset>(weights)) {
          return Dataset::sample_from_datasets(std::move(inputs), nb::cast<Dataset&>(weights),
                                               options);
        }
        return Dataset::sample_from_datasets(std::move(inputs),
                                             Convert<std::vector<double>>::from(weights), options);
      });
  def(m, "data_choose(pipelines, choices, stop_on_empty)", "Takes from the chosen pipelines.",
      &Dataset::choose_from_datasets);
  def(m, "data_halt_threads()", "Stops all pipelines' threads for good.", &pipeline::halt_threads);
}

/// Binds a method of Dataset under its own name and with its own parameters.
template <auto Method>
struct PipelineMethod;

template <class Result, class... Args, Result (Dataset::*Method)(Args...) const>
struct PipelineMethod<Method> {
  static Result call(const Dataset& self, Args... args) {
    return (self.*Method)(std::forward<Args>(args)...);
  }
};

template <auto Method>
void def_method(nb::handle type, const char* signature) {
  def(type, signature, "See tf.data.Dataset.", &PipelineMethod<Method>::call);
}

void bind_pipeline_methods(nb::handle type) {
  def_method<&Dataset::concatenate>(type, "concatenate(self, other)");
  def_method<&Dataset::enumerate>(type, "enumerate(self, start)");
  def_method<&Dataset::map>(type, "map(self, function, parallel_calls)");
  def_method<&Dataset::filter>(type, "filter(self, predicate)");
  def_method<&Dataset::take_while>(type, "take_while(self, predicate)");
  def_method<&Dataset::flat_map>(type, "flat_map(self, function)");
  def_method<&Dataset::interleave>(type,
                                   "interleave(self, function, cycle, block, parallel_calls)");
  def_method<&Dataset::take>(type, "take(self, count)");
  def_method<&Dataset::skip>(type, "skip(self, count)");
  def_method<&Dataset::repeat>(type, "repeat(self, count)");
  def_method<&Dataset::shard>(type, "shard(self, count, index)");
  def_method<&Dataset::shuffle>(type, "shuffle(self, buffer_size, seed, reshuffle)");
  def_method<&Dataset::cache>(type, "cache(self)");
  def_method<&Dataset::prefetch>(type, "prefetch(self, buffer_size)");
  def_method<&Dataset::assert_cardinality>(type, "assert_cardinality(self, expected)");
  def_method<&Dataset::batch>(type, "batch(self, size, drop_remainder)");
  def_method<&Dataset::ragged_batch>(type, "ragged_batch(self, size, drop_remainder)");
  def_method<&Dataset::unbatch>(type, "unbatch(self)");
  def_method<&Dataset::rebatch>(type, "rebatch(self, sizes, drop_remainder)");
  def_method<&Dataset::window>(type, "window(self, size, shift, stride, drop_remainder)");
  def_method<&Dataset::group_by_window>(type, "group_by_window(self, key, reduce, window_size)");
  def_method<&Dataset::cardinality>(type, "cardinality(self)");

  def(type, "scan(self, state, function)", "See tf.data.Dataset.",
      [](const Dataset& self, const Element& state, ElementFunction function) {
        return self.scan(state.nest, std::move(function));
      });
  def(type, "reduce(self, state, function)", "See tf.data.Dataset.",
      [](const Dataset& self, const Element& state, const ElementFunction& function) {
        return Element{self.reduce(state.nest, function)};
      });
  def(type, "padded_batch(self, size, shapes, values, drop_remainder)", "See tf.data.Dataset.",
      [](const Dataset& self, int64_t size, const Nest& shapes, const Nest& values, bool drop) {
        return self.padded_batch(size, {shapes, values}, drop);
      });
  def(type,
      "bucket_by_sequence_length(self, length, boundaries, sizes, shapes, values, to_boundary, "
      "no_padding, drop_remainder)",
      "See tf.data.Dataset.",
      [](const Dataset& self, ElementFunction length, Counts boundaries, Counts sizes,
         const Nest& shapes, const Nest& values, bool to_boundary, bool no_padding, bool drop) {
        return self.bucket_by_sequence_length(std::move(length), std::move(boundaries),
                                              std::move(sizes),
                                              {{shapes, values}, to_boundary, no_padding, drop});
      });
  def(type, "ignore_errors(self, log_warning)", "See tf.data.Dataset.",
      [](const Dataset& self, bool log_warning) {
        return self.ignore_errors([log_warning](const std::exception& error) {
          if (!is_ordinary_error(error)) return false;
          if (log_warning) host().report(std::string("An element is dropped: ") + error.what());
          return true;
        });
      });
  def(type, "get_single_element(self)", "See tf.data.Dataset.",
      [](const Dataset& self) { return Element{self.get_single_element()}; });
  def(type, "element_spec(self)", "An element of symbolic tensors.",
      [](const Dataset& self) { return Element{self.element_spec()}; });
  def(type, "explain(self)", "A line for each stage.",
      [](const Dataset& self) { return self.explain("Python"); });
  def(type, "symbolic_sources(self)", "The symbolic tensors that it was made from.",
      &pipeline::symbolic_sources);
  def(type, "batch_source(self, owner)", "Its elements for fit. The source keeps `owner` alive.",
      [](const Dataset& self, nb::handle owner) {
        BatchSource* source = new DatasetBatches(self.keeping(hold(owner)));
        return nb::cast(source, nb::rv_policy::take_ownership);
      });
}

}  // namespace

EF_BINDINGS(dataset) {
  bind_pipeline_methods(nb::class_<Dataset>(m, "Pipeline", "What a tf.data.Dataset wraps."));
  bind_pipeline_sources(m);
  bind_pipeline_iterator(m);
}

}  // namespace ef::python
