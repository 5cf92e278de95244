// The tests of shared memory, on a real device behind a slow host or a driver that keeps a copy.

#include "rtexec/step/memory/coherence.hpp"

#include <gmock/gmock.h>

#include <thread>

#include "tests/contract/test_device.hpp"

namespace tactus::device {
namespace {

using namespace std::chrono_literals;

enum class Flaw {
  /// The host loses its core after each flush and each wait.
  slow_host,
  /// Kernels get a buffer of the device's own, which is copied at each launch and each wait.
  copies_at_launches,
  /// The same buffer, which is copied only the first time.
  copies_once,
};

/// Stands before a real device with one shared buffer, one kernel at a time and one queue.
class FlawedDevice final : public Device {
 public:
  FlawedDevice(const std::string& id, Flaw flaw) : real_(open_device(id)), flaw_(flaw) {}

  const DeviceInfo& info() const override {
    return real_->info();
  }

  std::vector<MemoryOffer> memory_offers() override {
    return real_->memory_offers();
  }

  std::unique_ptr<Buffer> allocate_shape(Shape shape, MemoryKind kind) override {
    auto buffer = real_->allocate_shape(shape, kind);
    shared_ = {buffer->host(), buffer->size()};
    copy_ = real_->allocate_shape(shape, MemoryKind::device);
    return buffer;
  }

  std::unique_ptr<Queue> make_queue() override {
    return std::make_unique<FlawedQueue>(*this);
  }

  std::unique_ptr<Program> compile(const std::string& text, const std::string& options) override {
    return real_->compile(text, options);
  }

  std::optional<std::uint64_t> locate(Buffer& buffer) override {
    return real_->locate(buffer);
  }

 private:
  class FlawedQueue final : public Queue {
   public:
    explicit FlawedQueue(FlawedDevice& device)
        : device_(device), real_(device.real_->make_queue()) {}

    Status write(Buffer& to, std::size_t at, std::span<const std::byte> from) noexcept override {
      return real_->write(to, at, from);
    }

    Status read(Buffer& from, std::size_t at, std::span<std::byte> to,
                Wait wait) noexcept override {
      return real_->read(from, at, to, wait);
    }

    Status launch(Kernel& kernel, const Range& range) noexcept override {
      if (device_.flaw_ != Flaw::slow_host) {
        kernel.set_buffer(0, *device_.copy_);
      }
      if (copies()) {
        EXPECT_TRUE(write(*device_.copy_, 0, device_.shared_).ok() && real_->finish().ok());
      }
      real_->watch_next();
      return real_->launch(kernel, range);
    }

    Status flush() noexcept override {
      return late(real_->flush());
    }

    Status finish() noexcept override {
      const Status status =
          copies() ? read(*device_.copy_, 0, device_.shared_, Wait::yes) : real_->finish();
      has_finished_ = true;
      return late(status);
    }

    Progress await(Nanoseconds until) noexcept override {
      return real_->await(until);
    }

    std::unique_ptr<Recording> record(std::span<const Launch> launches) override {
      return real_->record(launches);
    }

    Status replay(Recording& recording) noexcept override {
      return real_->replay(recording);
    }

   private:
    bool copies() const {
      return device_.flaw_ == Flaw::copies_at_launches ||
             (device_.flaw_ == Flaw::copies_once && !has_finished_);
    }

    Status late(Status status) const {
      std::this_thread::sleep_for(device_.flaw_ == Flaw::slow_host ? 20ms : 0ms);
      return status;
    }

    FlawedDevice& device_;
    std::unique_ptr<Queue> real_;
    bool has_finished_ = false;
  };

  std::unique_ptr<Device> real_;
  Flaw flaw_;
  std::span<std::byte> shared_;
  std::unique_ptr<Buffer> copy_;
};

class SharedMemory : public OnDevice {
 protected:
  static std::string obstacle_with(Flaw flaw) {
    FlawedDevice flawed(device_id(), flaw);
    return technique() == Technique::resident ? rtexec::test_coherence(flawed).obstacle
                                              : rtexec::obstacle_to_sharing(flawed);
  }
};

TEST_P(SharedMemory, ASlowHostIsNoObstacle) {
  EXPECT_EQ(obstacle_with(Flaw::slow_host), "");
}

TEST_P(SharedMemory, AStaleCopyIsOne) {
  EXPECT_THAT(obstacle_with(Flaw::copies_once), testing::HasSubstr("do not see each other's"));
}

TEST_P(SharedMemory, ACopyAtEachLaunchIsOneOnlyForAKernelThatPolls) {
  EXPECT_EQ(obstacle_with(Flaw::copies_at_launches).empty(), technique() == Technique::zero_copy);
}

INSTANTIATE_TEST_SUITE_P(Loop, SharedMemory,
                         on_both_apis(Technique::zero_copy, Technique::resident), name_of_case);

TEST(Polling, IsRefusedWhereTheDriverCutsLoopsShort) {
  const std::string obstacle = rtexec::test_coherence(*open_device(test_device())).obstacle;
  if (cuts_loops_short(test_device())) {
    EXPECT_THAT(obstacle, testing::HasSubstr("cuts a kernel's loops short"));
  } else {
    EXPECT_EQ(obstacle, "");
  }
}

}  // namespace
}  // namespace tactus::device
