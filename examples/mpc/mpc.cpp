// A car starts beside a winding road and follows it at 5 m/s, by trying 4,096 futures of 32 steps
// in each step.

#include <array>
#include <numbers>

#include "../closed_loop.hpp"

namespace {

constexpr std::uint32_t samples = 4096;
constexpr std::uint32_t entries = 64;
constexpr std::array<float, 2> noise_widths{0.6F, 4};

struct Car {
  float x = 0;
  float y = 0;
  float heading = 0;
  float speed = 0;

  void drive(float steering, float acceleration) {
    constexpr float step = 0.05F;
    constexpr float wheelbase = 2.5F;
    speed += step * acceleration;
    heading += step * speed * steering / wheelbase;
    x += step * speed * std::cos(heading);
    y += step * speed * std::sin(heading);
  }

  float off_road() const {
    return y - 2 * std::sin(0.2F * x);
  }
};

class Plant {
 public:
  static constexpr std::size_t measurements = 4;
  static constexpr std::size_t controls = 2;

  void measure(std::span<float> measured) const {
    std::ranges::copy(std::array{car_.x, car_.y, car_.heading, car_.speed}, measured.begin());
  }

  void apply(std::span<const float> control) {
    car_.drive(control[0], control[1]);
    // The road repeats, and a float would lose its digits far along it.
    car_.x = std::remainder(car_.x, 10 * std::numbers::pi_v<float>);
  }

  /// In metres from the road.
  double error() const {
    return std::abs(car_.off_road());
  }

 private:
  Car car_{.y = 2, .speed = 3};
};

class Controller {
 public:
  explicit Controller(tactus::LoopDescription& /*description*/) {}

  void step(std::span<const float> measured, std::span<float> control) {
    constexpr float temperature = 4;
    for (std::uint32_t sample = 0; sample < samples; ++sample) {
      costs_[sample] = cost_of(sample, {measured[0], measured[1], measured[2], measured[3]});
    }
    const float least = std::ranges::min(costs_);
    std::array<float, entries> shifts{};
    float total = 0;
    for (std::uint32_t sample = 0; sample < samples; ++sample) {
      const float weight = std::exp((least - costs_[sample]) / temperature);
      total += weight;
      for (std::uint32_t entry = 0; entry < entries; ++entry) {
        shifts[entry] += weight * noise(sample, entry);
      }
    }
    for (std::uint32_t entry = 0; entry < entries; ++entry) {
      const float better = plan_[entry] + shifts[entry] / total;
      (entry < 2 ? control[entry] : plan_[entry - 2]) = better;
      plan_[entry] = 0;
    }
    ++tick_;
  }

 private:
  float noise(std::uint32_t sample, std::uint32_t entry) const {
    std::uint32_t bits = ((tick_ * samples + sample) * entries + entry) * 0x9E3779B9U;
    bits = (bits ^ bits >> 15) * 0x85EBCA6BU;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
    return noise_widths[entry % 2] * (static_cast<float>(bits >> 8) * 0x1p-24F - 0.5F);
  }

  float cost_of(std::uint32_t sample, Car car) const {
    float cost = 0;
    for (std::uint32_t entry = 0; entry < entries; entry += 2) {
      const float steering = plan_[entry] + noise(sample, entry);
      car.drive(steering, plan_[entry + 1] + noise(sample, entry + 1));
      const float off_road = car.off_road();
      cost += 10 * off_road * off_road + (car.speed - 5) * (car.speed - 5) + steering * steering;
    }
    return cost;
  }

  std::array<float, entries> plan_{};
  std::array<float, samples> costs_{};
  std::uint32_t tick_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  return example::run<Plant, Controller>(std::span(argv, argc), 1000, 1e-3);
}
