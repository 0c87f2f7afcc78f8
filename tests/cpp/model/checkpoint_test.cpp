#include "eagerflow/model/checkpoint.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "eagerflow/core/error.h"
#include "eagerflow/data/dataset.h"
#include "eagerflow/model/saving_callbacks.h"
#include "eagerflow/model/sequential.h"
#include "eagerflow/nn/layers/core.h"
#include "eagerflow/nn/layers/regularization.h"
#include "model/path_pattern.h"

namespace ef {
namespace {

/// A folder that is deleted with all in it.
struct ScratchFolder {
  ScratchFolder() { EXPECT_NE(mkdtemp(path.data()), nullptr); }
  ~ScratchFolder() { EXPECT_EQ(std::system(("rm -r '" + path + "'").c_str()), 0); }
  std::string path = testing::TempDir() + "checkpoints-XXXXXX";
};

/// Its weights are made by its first batch.
struct NoisyModel : Sequential {
  NoisyModel() {
    add<Dropout>({.rate = 0.5});
    add<Dense>({.units = 3});
    compile({.optimizer = "adam", .loss = "mse"});
  }
  std::vector<float> kernel() const { return get_weights()[0].to_vector(); }
};

TEST(Checkpoint, ResumedTrainingEqualsTrainingThatNeverStopped) {
  const ScratchFolder folder;
  const Tensor x = random_normal({16, 3});
  const auto run = [&](int epochs) {
    NoisyModel model;
    DatasetIterator numbers(Dataset::range(100));
    Checkpoint checkpoint;
    checkpoint.add("model", model).add("numbers", numbers);
    CheckpointManager manager(checkpoint, folder.path, {.max_to_keep = 2});
    if (manager.latest_checkpoint()) checkpoint.restore(manager.checkpoints()[0]);
    int last = 0;
    for (int epoch = 0; epoch < epochs; ++epoch) {
      model.fit(x, x, {.batch_size = 4, .verbose = Verbosity::Silent});
      last = numbers.next()->tensor().item<int>();
      manager.save();
    }
    return std::pair(model.kernel(), last);
  };
  const auto whole = run(3);
  EXPECT_EQ(run(1), whole);
  EXPECT_FALSE(file_exists(folder.path + "/ckpt-1.safetensors"));
}

TEST(ModelCheckpoint, RefusesABadFormat) {
  Logs logs;
  logs.set("loss", 0.25);
  EXPECT_EQ(filled_path("a-{loss:06.3f}", logs), "a-00.250");
  EXPECT_THROW(filled_path("{loss:d}", logs), Error);
  EXPECT_THROW(filled_path("{loss:2000000000}", logs), Error);
}

TEST(ModelCheckpoint, FillsInThePath) {
  const ScratchFolder folder;
  const Tensor x = random_normal({4, 3});
  NoisyModel model;
  model.fit(x, x,
            {.epochs = 2,
             .verbose = Verbosity::Silent,
             .callbacks = {make<ModelCheckpoint>({.filepath = folder.path + "/{epoch:02d}"})}});
  ASSERT_EQ(latest_checkpoint(folder.path), folder.path + "/02");
  NoisyModel other;
  const RestoreStatus status = load_weights(other, folder.path + "/02");
  other(x);
  status.assert_consumed();
  EXPECT_EQ(other.kernel(), model.kernel());
}

}  // namespace
}  // namespace ef
