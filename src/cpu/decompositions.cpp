// The only file that sees Eigen. Everything is a MatrixXd, since each further type costs seconds
// of compiling.
#include "cpu/decompositions.h"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <numeric>
#include <vector>

namespace ef::cpu {
namespace {

using Eigen::MatrixXd;

MatrixXd read_matrix(const double* data, int64_t rows, int64_t columns) {
  MatrixXd matrix(rows, columns);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) matrix(i, j) = *data++;
  }
  return matrix;
}

void write_matrix(const MatrixXd& matrix, double* out) {
  for (int64_t i = 0; i < matrix.rows(); ++i) {
    for (int64_t j = 0; j < matrix.cols(); ++j) *out++ = matrix(i, j);
  }
}

void fill_with_nan(double* out, int64_t count) {
  if (out) std::fill_n(out, count, std::numeric_limits<double>::quiet_NaN());
}

MatrixXd product(const MatrixXd& a, const MatrixXd& b) {
  MatrixXd result(a.rows(), b.cols());
  result.noalias() = a * b;
  return result;
}

MatrixXd basis_of(const Eigen::HouseholderQR<MatrixXd>& factors, int64_t columns) {
  MatrixXd basis = MatrixXd::Identity(factors.rows(), columns);
  factors.householderQ().applyThisOnTheLeft(basis);
  return basis;
}

/// Rotates pairs of columns of both matrices until those of `a` are orthogonal, and returns their
/// squared norms. Columns that are mere rounding errors stay as they are.
std::vector<double> orthogonalise_columns(MatrixXd& a, MatrixXd& follower) {
  constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
  const double tolerance = 4 * kEpsilon * static_cast<double>(a.rows());
  const auto dot = [&](int64_t i, int64_t j) { return a.col(i).dot(a.col(j)); };
  std::vector<double> squares(a.cols());
  for (int64_t j = 0; j < a.cols(); ++j) squares[j] = dot(j, j);
  const double negligible = kEpsilon * kEpsilon * *std::max_element(squares.begin(), squares.end());
  bool rotated = true;
  for (int sweep = 0; sweep < 60 && rotated; ++sweep) {
    rotated = false;
    for (int64_t i = a.cols() - 1; i > 0; --i) {
      for (int64_t j = i - 1; j >= 0; --j) {
        if (squares[i] <= negligible || squares[j] <= negligible) continue;
        const double overlap = dot(i, j);
        if (std::abs(overlap) <= tolerance * std::sqrt(squares[i] * squares[j])) continue;
        Eigen::JacobiRotation<double> rotation;
        rotation.makeJacobi(squares[i], overlap, squares[j]);
        a.applyOnTheRight(i, j, rotation);
        follower.applyOnTheRight(i, j, rotation);
        squares[i] = dot(i, i);
        squares[j] = dot(j, j);
        rotated = true;
      }
    }
  }
  return squares;
}

}  // namespace

bool solve(const double* matrix, int64_t n, const double* rhs, int64_t columns, double* out) {
  const Eigen::PartialPivLU<MatrixXd> lu(read_matrix(matrix, n, n));
  for (int64_t i = 0; i < n; ++i) {
    if (lu.matrixLU()(i, i) == 0) return false;
  }
  write_matrix(lu.solve(read_matrix(rhs, n, columns)), out);
  return true;
}

void log_determinant(const double* matrix, int64_t n, double& sign, double& log_magnitude) {
  const Eigen::PartialPivLU<MatrixXd> lu(read_matrix(matrix, n, n));
  sign = static_cast<double>(lu.permutationP().determinant());
  log_magnitude = 0;
  for (int64_t i = 0; i < n; ++i) {
    const double pivot = lu.matrixLU()(i, i);
    sign *= (pivot > 0) - (pivot < 0);
    log_magnitude += std::log(std::abs(pivot));
  }
}

void symmetric_eigen(const double* matrix, int64_t n, double* values, double* vectors) {
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(
      read_matrix(matrix, n, n), vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) {
    fill_with_nan(values, n);
    return fill_with_nan(vectors, n * n);
  }
  std::copy_n(solver.eigenvalues().data(), n, values);
  if (vectors) write_matrix(solver.eigenvectors(), vectors);
}

void qr(const double* matrix, int64_t rows, int64_t columns, int64_t inner, double* q, double* r) {
  const Eigen::HouseholderQR<MatrixXd> factors(read_matrix(matrix, rows, columns));
  write_matrix(basis_of(factors, inner), q);
  for (int64_t i = 0; i < inner; ++i) {
    for (int64_t j = 0; j < columns; ++j) *r++ = j < i ? 0 : factors.matrixQR()(i, j);
  }
}

// Eigen's own SVD takes as long to compile as all the rest of this file. So the eigenvectors of
// the Gram matrix make the columns nearly orthogonal, and Jacobi's rotations, which then have
// little left to do, recover the digits that squaring lost.
void svd(const double* matrix, int64_t rows, int64_t columns, bool full, double* values, double* u,
         double* v) {
  MatrixXd tall = read_matrix(matrix, rows, columns);
  MatrixXd wide = tall.transpose();
  if (rows < columns) {
    tall.swap(wide);
    std::swap(u, v);
  }
  const int64_t count = tall.cols(), basis_size = full ? tall.rows() : count;
  double scale = std::numeric_limits<double>::min();
  for (int64_t i = 0; i < tall.size(); ++i) {
    if (!std::isfinite(matrix[i])) {
      fill_with_nan(values, count);
      fill_with_nan(u, tall.rows() * basis_size);
      return fill_with_nan(v, count * count);
    }
    scale = std::max(scale, std::abs(matrix[i]));
  }
  tall /= scale;
  wide /= scale;
  MatrixXd right = Eigen::SelfAdjointEigenSolver<MatrixXd>(product(wide, tall)).eigenvectors();
  MatrixXd left = product(tall, right);
  const std::vector<double> squares = orthogonalise_columns(left, right);

  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return squares[a] > squares[b]; });
  for (int64_t j = 0; j < count; ++j) values[j] = scale * std::sqrt(squares[order[j]]);
  if (!u) return;
  for (int64_t j = 0; j < count; ++j) std::copy_n(&left(0, order[j]), left.rows(), &tall(0, j));
  // This normalises the columns, and finds directions for those that are zero.
  const Eigen::HouseholderQR<MatrixXd> factors(tall);
  write_matrix(basis_of(factors, basis_size), u);
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t j = 0; j < count; ++j) {
      *v++ = factors.matrixQR()(j, j) < 0 ? -right(i, order[j]) : right(i, order[j]);
    }
  }
}

}  // namespace ef::cpu
