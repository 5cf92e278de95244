// 256 motors under field-oriented control at 20 kHz, each with its own load and wanted speed.

#include <array>
#include <numbers>

#include "../closed_loop.hpp"

namespace {

constexpr std::size_t motors = 256;
constexpr float period = 50e-6F;
constexpr float supply = 48;
constexpr float inductance = 1e-3F;
constexpr float flux = 0.02F;
constexpr float pole_pairs = 4;
constexpr float root_3 = std::numbers::sqrt3_v<float>;

class Plant {
 public:
  static constexpr std::size_t measurements = 5 * motors;
  static constexpr std::size_t controls = 3 * motors;

  void measure(std::span<float> measured) const {
    for (std::size_t index = 0; index < motors; ++index) {
      const Motor& motor = motors_.at(index);
      const double alpha = motor.current_d * motor.cosine - motor.current_q * motor.sine;
      const double beta = motor.current_d * motor.sine + motor.current_q * motor.cosine;
      measured[index] = static_cast<float>(alpha);
      measured[motors + index] = static_cast<float>((root_3 * beta - alpha) / 2);
      measured[2 * motors + index] = static_cast<float>(motor.angle);
      measured[3 * motors + index] = static_cast<float>(motor.speed);
      measured[4 * motors + index] = static_cast<float>(wanted_speed(index));
    }
  }

  void apply(std::span<const float> duty) {
    constexpr double resistance = 0.5;
    constexpr double inertia = 2e-5;
    for (std::size_t index = 0; index < motors; ++index) {
      Motor& motor = motors_.at(index);
      const double b = duty[motors + index];
      const double c = duty[2 * motors + index];
      const double alpha = supply * (2 * duty[index] - b - c) / 3;
      const double beta = supply * (b - c) / root_3;
      const double turning = pole_pairs * motor.speed;
      const double across_d = alpha * motor.cosine + beta * motor.sine -
                              resistance * motor.current_d + turning * inductance * motor.current_q;
      const double across_q = beta * motor.cosine - alpha * motor.sine -
                              resistance * motor.current_q -
                              turning * (inductance * motor.current_d + flux);
      const double load = 1e-4 * static_cast<double>(1 + index % 8) * motor.speed;
      motor.current_d += period * across_d / inductance;
      motor.current_q += period * across_q / inductance;
      motor.speed += period * (1.5 * pole_pairs * flux * motor.current_q - load) / inertia;
      motor.angle = std::remainder(motor.angle + period * turning, 2 * std::numbers::pi);
      motor.sine = std::sin(motor.angle);
      motor.cosine = std::cos(motor.angle);
    }
  }

  /// The largest error of speed, in rad/s.
  double error() const {
    double largest = 0;
    for (std::size_t index = 0; index < motors; ++index) {
      largest = std::max(largest, std::abs(motors_.at(index).speed - wanted_speed(index)));
    }
    return largest;
  }

 private:
  struct Motor {
    double current_d = 0;
    double current_q = 0;
    double speed = 0;
    double angle = 0;
    double sine = 0;
    double cosine = 1;
  };

  static double wanted_speed(std::size_t motor) {
    return 50 + static_cast<double>(motor) / 2;
  }

  std::array<Motor, motors> motors_;
};

class Controller {
 public:
  explicit Controller(tactus::LoopDescription& /*description*/) {}

  void step(std::span<const float> measured, std::span<float> duty) {
    for (std::size_t motor = 0; motor < motors; ++motor) {
      const float sine = std::sin(measured[2 * motors + motor]);
      const float cosine = std::cos(measured[2 * motors + motor]);
      const float beta = (measured[motor] + 2 * measured[motors + motor]) / root_3;
      const float current_d = measured[motor] * cosine + beta * sine;
      const float current_q = beta * cosine - measured[motor] * sine;
      const float speed = measured[3 * motors + motor];
      auto& [speed_sum, d_sum, q_sum] = integrals_.at(motor);
      const float wanted_q =
          regulate(measured[4 * motors + motor] - speed, speed_sum, 0.05F, 3, 10);
      const float voltage_d = regulate(-current_d, d_sum, 6, 3000, supply / 3) -
                              pole_pairs * speed * inductance * current_q;
      const float voltage_q = regulate(wanted_q - current_q, q_sum, 6, 3000, supply / 3) +
                              pole_pairs * speed * (inductance * current_d + flux);
      const float a = voltage_d * cosine - voltage_q * sine;
      const float b = (root_3 * (voltage_d * sine + voltage_q * cosine) - a) / 2;
      const std::array phases{a, b, -a - b};
      const float centre = (std::ranges::max(phases) + std::ranges::min(phases)) / 2;
      for (std::size_t phase = 0; phase < phases.size(); ++phase) {
        duty[phase * motors + motor] =
            std::clamp(0.5F + (phases.at(phase) - centre) / supply, 0.0F, 1.0F);
      }
    }
  }

 private:
  static float regulate(float error, float& integral, float gain, float integral_gain,
                        float limit) {
    integral = std::clamp(integral + integral_gain * period * error, -limit, limit);
    return std::clamp(gain * error + integral, -limit, limit);
  }

  std::array<std::array<float, 3>, motors> integrals_{};
};

}  // namespace

int main(int argc, char** argv) {
  return example::run<Plant, Controller>(std::span(argv, argc), 20000, 1e-3);
}
