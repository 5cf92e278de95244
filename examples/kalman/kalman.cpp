// A chain of 16 masses on springs, with noisy sensors on 8 and forces on 4, is brought to rest by a
// Kalman filter and a linear-quadratic regulator at 1 kHz. The states are 16 positions, then 16
// velocities.

#include <array>
#include <random>

#include "../closed_loop.hpp"

namespace {

constexpr std::size_t masses = 16;
constexpr std::size_t states = 2 * masses;
constexpr std::size_t sensors = 8;
constexpr std::size_t forces = 4;

template <std::size_t Rows, std::size_t Columns>
struct Matrix {
  std::array<float, Rows * Columns> entries{};

  float& operator()(std::size_t row, std::size_t column = 0) {
    return entries[row * Columns + column];
  }

  float operator()(std::size_t row, std::size_t column = 0) const {
    return entries[row * Columns + column];
  }

  template <std::size_t Width>
  Matrix<Rows, Width> operator*(const Matrix<Columns, Width>& other) const {
    Matrix<Rows, Width> product;
    for (std::size_t row = 0; row < Rows; ++row) {
      for (std::size_t inner = 0; inner < Columns; ++inner) {
        for (std::size_t column = 0; column < Width; ++column) {
          product(row, column) += (*this)(row, inner) * other(inner, column);
        }
      }
    }
    return product;
  }

  Matrix plus(const Matrix& other, float factor = 1) const {
    Matrix sum = *this;
    for (std::size_t index = 0; index < entries.size(); ++index) {
      sum.entries[index] += factor * other.entries[index];
    }
    return sum;
  }

  Matrix<Columns, Rows> turned() const {
    Matrix<Columns, Rows> transpose;
    for (std::size_t index = 0; index < entries.size(); ++index) {
      transpose(index % Columns, index / Columns) = entries[index];
    }
    return transpose;
  }
};

using Square = Matrix<states, states>;
using State = Matrix<states, 1>;

Square diagonal(float value) {
  Square matrix;
  for (std::size_t index = 0; index < states; ++index) {
    matrix(index, index) = value;
  }
  return matrix;
}

Square symmetric(const Square& matrix) {
  return Square().plus(matrix, 0.5F).plus(matrix.turned(), 0.5F);
}

struct Model {
  Model() {
    // In the unit of time in which a mass alone on one spring turns by one radian.
    constexpr float step = 0.05F;
    Square pull = diagonal(1);
    Square move = diagonal(1);
    for (std::size_t mass = 0; mass < masses; ++mass) {
      pull(masses + mass, mass) = -2 * step;
      pull(masses + mass, masses + mass) = 0.9995F;
      move(mass, masses + mass) = step;
      if (mass > 0) {
        pull(masses + mass, mass - 1) = step;
        pull(masses + mass - 1, mass) = step;
      }
    }
    for (std::size_t force = 0; force < forces; ++force) {
      b(masses + 4 * force + 1, force) = step;
    }
    a = move * pull;
    b = move * b;
  }

  Square a;
  Matrix<states, forces> b;
};

/// Iterates Riccati's equation for a cost of x'x + u'u.
Matrix<forces, states> regulator_gain(const Model& model) {
  Square cost = diagonal(1);
  Matrix<forces, states> gain;
  for (int iteration = 0; iteration < 3000; ++iteration) {
    // (I + B'PB) K = B'PA, where B'PB is small enough for repeated substitution.
    const auto weighted = model.b.turned() * cost;
    gain = (weighted * model.a).plus(weighted * model.b * gain, -1);
    const Square closed = model.a.plus(model.b * gain, -1);
    cost =
        symmetric((closed.turned() * cost * closed).plus(diagonal(1)).plus(gain.turned() * gain));
  }
  return gain;
}

class Plant {
 public:
  static constexpr std::size_t measurements = sensors;
  static constexpr std::size_t controls = forces;

  Plant() {
    state_(6) = 1;
  }

  void measure(std::span<float> measured) {
    for (std::size_t sensor = 0; sensor < sensors; ++sensor) {
      measured[sensor] = state_(2 * sensor) + noise_(random_);
    }
  }

  void apply(std::span<const float> control) {
    Matrix<forces, 1> force;
    std::ranges::copy(control, force.entries.begin());
    state_ = (model_.a * state_).plus(model_.b * force);
  }

  /// The length of the state, which starts at 1.
  double error() const {
    return std::sqrt((state_.turned() * state_)(0));
  }

 private:
  Model model_;
  State state_;
  std::minstd_rand random_{1};
  std::normal_distribution<float> noise_{0, 0.01F};
};

class Controller {
 public:
  explicit Controller(tactus::LoopDescription& description) {
    const auto fill = [&](const char* name, const auto& matrix) {
      example::buffer(description, name)
          .initial.assign(matrix.entries.begin(), matrix.entries.end());
    };
    fill("dynamics", model_.a);
    fill("actuation", model_.b);
    fill("gain", gain_);
    fill("covariance", covariance_);
  }

  void step(std::span<const float> measured, std::span<float> control) {
    estimate_ = (model_.a * estimate_).plus(model_.b * force_);
    covariance_ = (model_.a * covariance_ * turned_a_).plus(diagonal(1e-6F));
    for (std::size_t sensor = 0; sensor < sensors; ++sensor) {
      State column;
      for (std::size_t state = 0; state < states; ++state) {
        column(state) = (covariance_(state, 2 * sensor) + covariance_(2 * sensor, state)) / 2;
      }
      const float weight = 1 / (column(2 * sensor) + 1e-4F);
      estimate_ = estimate_.plus(column, weight * (measured[sensor] - estimate_(2 * sensor)));
      covariance_ = covariance_.plus(column * column.turned(), -weight);
    }
    covariance_ = symmetric(covariance_);
    force_ = Matrix<forces, 1>().plus(gain_ * estimate_, -1);
    std::ranges::copy(force_.entries, control.begin());
  }

 private:
  Model model_;
  Square turned_a_ = model_.a.turned();
  Matrix<forces, states> gain_ = regulator_gain(model_);
  State estimate_;
  Square covariance_ = diagonal(0.1F);
  Matrix<forces, 1> force_;
};

}  // namespace

int main(int argc, char** argv) {
  return example::run<Plant, Controller>(std::span(argv, argc), 20000, 1e-3);
}
