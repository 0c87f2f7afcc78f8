// Finds the slope of a line by gradient descent.
#include <eagerflow/eagerflow.h>

#include <cmath>
#include <iostream>

int main() {
  const ef::Tensor x = ef::constant({1.F, 2.F, 3.F}, {3, 1});
  const ef::Tensor y = 2 * x;
  const ef::Variable slope(ef::zeros({1, 1}));
  for (int step = 0; step < 50; ++step) {
    ef::GradientTape tape;
    const ef::Tensor loss = ef::reduce_mean(ef::square(ef::matmul(x, slope) - y));
    ef::assign_sub(slope, 0.1 * tape.gradient(loss, slope));
  }
  std::cout << slope.value() << '\n';
  return std::abs(slope.value().item() - 2) < 1e-4 ? 0 : 1;
}
