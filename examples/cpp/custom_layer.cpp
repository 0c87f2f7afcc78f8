// Defines two layers, one with weights of its own and one made of others, and trains a model of
// them to tell the inside of a circle from the outside.
#include <eagerflow/model/sequential.h>
#include <eagerflow/nn/layers.h>
#include <eagerflow/ops/math.h>
#include <eagerflow/ops/random.h>
#include <eagerflow/ops/reduce.h>

#include <iostream>

/// x + sin(a x)^2 / a, with a learned frequency `a` for each feature.
class Snake : public ef::Layer {
 public:
  void build(const ef::Shape& input_shape) override {
    frequency_ =
        add_weight({.name = "frequency", .shape = {input_shape[-1]}, .initializer = "ones"});
  }

  ef::Tensor forward(const ef::Tensor& x) override {
    return x + ef::square(ef::sin(frequency_ * x)) / frequency_;
  }

 private:
  ef::Variable frequency_;
};

/// Its members' weights are its own, and its dropout knows whether the model is training.
class Residual : public ef::Layer {
 public:
  explicit Residual(int64_t width) : dense_(add<ef::Dense>({.units = width})) {}

  ef::Tensor forward(const ef::Tensor& x) override { return x + dropout_(snake_(dense_(x))); }

 private:
  ef::Dense& dense_;
  Snake& snake_ = add<Snake>();
  ef::Dropout& dropout_ = add<ef::Dropout>({.rate = 0.05});
};

int main() {
  ef::set_seed(0);
  const ef::Tensor points = ef::random_uniform({4096, 2}, -2, 2);
  const ef::Tensor inside = ef::cast(ef::reduce_sum(ef::square(points), 1, true) < 2, ef::float32);

  ef::Sequential model(ef::Input({2}));
  model.add<ef::Dense>({.units = 16});
  model.add<Residual>(16);
  model.add<Residual>(16);
  model.add<ef::Dense>({.units = 1, .activation = "sigmoid"});
  std::cout << model.summary();

  model.compile({.optimizer = "adam", .loss = "binary_crossentropy", .metrics = {"accuracy"}});
  const auto history = model.fit(points, inside, {.epochs = 10, .validation_split = 0.2});
  const double accuracy = history->series("val_accuracy").back();
  std::cout << "Accuracy on unseen points: " << accuracy << "\n";
  return accuracy > 0.9 ? 0 : 1;
}
