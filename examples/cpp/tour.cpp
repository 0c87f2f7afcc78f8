// The program that docs/cpp.md explains, piece by piece.
#include <eagerflow/eagerflow.h>

#include <iostream>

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

class Classifier : public ef::Model {
 public:
  ef::Tensor forward(const ef::Tensor& x) override { return head_(snake_(hidden_(x))); }

 private:
  ef::Dense& hidden_ = add<ef::Dense>({.units = 32});
  Snake& snake_ = add<Snake>();
  ef::Dense& head_ = add<ef::Dense>({.units = 1, .activation = "sigmoid"});
};

int main() {
  const ef::Tensor a = ef::constant({1.F, 2.F, 3.F, 4.F}, {2, 2});
  const ef::Tensor b = ef::matmul(a, a) + 1;
  const std::vector<float> first_row = b[0].to_vector();
  std::cout << b << '\n' << first_row[1] << ' ' << ef::reduce_sum(b).item() << '\n';  // 11 58

  const ef::Variable w(ef::constant(3.F));
  {
    ef::GradientTape tape;
    const ef::Tensor slope = tape.gradient(w * w, w);
    ef::assign_sub(w, 0.25 * slope);
  }
  std::cout << w << '\n';  // 1.5

  ef::set_seed(0);
  const auto examples = ef::Dataset::from_tensor_slices(ef::random_uniform({5000, 2}, -2, 2))
                            .map(ef::pure([](const ef::Tensor& point) {
                              const ef::Tensor inside = ef::reduce_sum(point * point, 0, true) < 2;
                              return ef::Nest{point, ef::cast(inside, ef::float32)};
                            }));
  const ef::Dataset train = examples.take(4000).shuffle(4000).batch(32);
  const ef::Dataset test = examples.skip(4000).batch(500);

  Classifier model;
  model.compile({.optimizer = ef::make<ef::Adam>({.learning_rate = 0.01}),
                 .loss = "binary_crossentropy",
                 .metrics = {"accuracy"}});
  const auto stop = ef::make<ef::EarlyStopping>({.patience = 2, .restore_best_weights = true});
  const auto history =
      model.fit(train, {.epochs = 10, .callbacks = {stop}, .validation_dataset = test});
  const double accuracy = model.evaluate(test)["accuracy"];
  std::cout << history->series("val_loss").back() << ' ' << accuracy << '\n';

  Classifier student;
  ef::Adam optimizer({.learning_rate = 0.01});
  ef::losses::BinaryCrossentropy cross_entropy;
  auto train_step = ef::function([&](const ef::Tensor& x, const ef::Tensor& y) {
    ef::GradientTape tape;
    ef::Tensor loss = cross_entropy(y, student(x, {.training = true}));
    const std::vector<ef::Variable> weights = student.trainable_variables();
    optimizer.apply_gradients(tape.gradient(loss, weights), weights);
    return loss;
  });
  double last_loss = 0;
  for (const ef::Nest& batch : train.repeat(5)) last_loss = train_step(batch[0], batch[1]).item();
  std::cout << last_loss << '\n' << ef::to_string(ef::explain(train_step.log()));

  ef::save_weights(model, "circle/weights");
  Classifier restored;
  ef::load_weights(restored, "circle/weights");

  ef::export_model(model, "circle/exported");
  ef::export_model(model, "circle/model.onnx", {.format = ef::ExportFormat::Onnx});
  const ef::SavedModel served("circle/exported");
  const ef::Tensor edge = ef::ones({1, 2});
  const ef::Tensor difference = served.signature()(edge)[0] - restored.predict(edge);  // zero

  ef::Sequential bayesian(ef::Input({2}));
  bayesian.add<ef::DenseFlipout>({.units = 32, .activation = "relu"});
  bayesian.add<ef::DenseFlipout>({.units = 1, .activation = "sigmoid"});
  bayesian.compile(
      {.optimizer = ef::make<ef::Adam>({.learning_rate = 0.01}), .loss = "binary_crossentropy"});
  bayesian.fit(train, {.epochs = 5});
  std::cout << bayesian(edge) << '\n' << bayesian(edge) << '\n';  // two draws

  try {
    ef::matmul(a, edge);
  } catch (const ef::Error& error) {
    std::cout << error.what() << '\n';  // matmul: the inner sizes differ: ...
  }

  const bool learned = accuracy > 0.95 && last_loss < 0.3;
  return learned && first_row[1] == 11 && ef::abs(difference).item() < 1e-5 ? 0 : 1;
}
