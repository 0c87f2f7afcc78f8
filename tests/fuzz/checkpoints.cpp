// Safetensors files, a checkpoint's graph of objects, and a folder's list of checkpoints.
#include "eagerflow/data/dataset.h"
#include "eagerflow/model/checkpoint.h"
#include "eagerflow/model/sequential.h"
#include "eagerflow/nn/layers/core.h"
#include "eagerflow/nn/layers/regularization.h"
#include "eagerflow/ops/create.h"
#include "target.h"

namespace ef::fuzz {
namespace {

/// One of each thing that a checkpoint holds. The weights are made by the first batch.
struct TrainingRun {
  TrainingRun() {
    model.add<Dropout>({.rate = 0.5});
    model.add<Dense>({.units = 1, .use_bias = false});
    model.compile({.optimizer = "adam", .loss = "mse"});
    checkpoint.add("model", model).add("numbers", numbers).add("list", Value::list({words}));
  }

  Sequential model;
  DatasetIterator numbers{Dataset::range(5).shuffle(2, 1)};
  Variable words{constant(std::vector<std::string>{"a", "bc"}), false, "words"};
  Checkpoint checkpoint;
};

void fuzz_checkpoints(std::string_view input) {
  if (input.starts_with("model_")) {
    put_file("checkpoint", input);
    attempt([] { read_checkpoint_list("."); });
    return;
  }
  put_file("input.safetensors", input);
  attempt([] {
    SavedState state = read_checkpoint("input");
    for (const auto& [name, tensor] : state.tensors) digest(tensor);
    if (state.object_graph.empty()) return;
    TrainingRun run;
    const RestoreStatus status = run.checkpoint.restore("input");
    // This builds the model, which takes the values that wait for it.
    digest(run.model(ones({1, 2}), {.training = true}));
    run.numbers.next();
    status.assert_consumed();
  });
}

Seeds checkpoint_seeds() {
  TrainingRun run;
  run.model.fit(ones({2, 2}), ones({2, 1}), {.verbose = Verbosity::Silent});
  const std::string prefix = CheckpointManager(run.checkpoint, "run").save(1);
  write_tensor_file("plain", {{"b", ones({2}, bool_)}, {"e", ones({0, 3})}, {"s", constant("x")}});
  write_checkpoint_list(".", {{"old", "input"}, {1, 2}, 0.5});
  put_file("input.safetensors", "");
  return {read_file_bytes(checkpoint_file(prefix)), read_file_bytes("plain"),
          read_file_bytes("checkpoint")};
}

}  // namespace

const Target kCheckpoints{"checkpoints", fuzz_checkpoints, checkpoint_seeds, true};

}  // namespace ef::fuzz
