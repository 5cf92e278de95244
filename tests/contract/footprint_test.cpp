// The analysis against what slices of real kernels really touch.

#include <gmock/gmock.h>

#include "rtexec/kernels/access/footprint.hpp"
#include "rtexec/kernels/access/summaries.hpp"
#include "tactus/error.hpp"
#include "tests/hosts/split_kernels.hpp"

namespace tactus::access {
namespace {

using host::KernelCase;
using Contents = std::array<host::Words, 3>;

constexpr std::size_t n = 64;

/// Every kernel gets a first line that ends the groups outside a slice. So it keeps its own ids,
/// and the test shares nothing with the way in which Tactus launches slices.
class SliceRunner : public host::KernelSession {
 public:
  SliceRunner() {
    std::string text = host::kernel_source();
    const std::string test =
        " const uint group = get_group_id(get_work_dim() - 1), groups = "
        "get_num_groups(get_work_dim() - 1);"
        " if (group < groups / 2 || group >= groups - groups / 4) return;";
    for (std::size_t place = text.find("\nKERNEL("); place != std::string::npos;
         place = text.find("\nKERNEL(", place + 1)) {
      text.insert(text.find('{', place) + 1, test);
    }
    const char* start = text.c_str();
    clReleaseProgram(kernels);
    kernels = clCreateProgramWithSource(context, 1, &start, nullptr, nullptr);
    host::check(clBuildProgram(kernels, 1, &device, "", nullptr, nullptr));
  }

  host::Words run(const KernelCase& shape, const Contents& contents) const {
    const auto buffers = upload(contents);
    host::check(launch(shape, buffers, n));
    host::Words out = download(buffers[2], n * n);
    host::release({buffers[0], buffers[1], buffers[2]});
    return out;
  }
};

bool has_word(const ByteRanges& ranges, std::size_t word) {
  return !ranges.shared_with(ByteRanges({4 * word, 4 * word + 4})).empty();
}

class Footprints : public testing::Test {
 protected:
  void SetUp() override {
    if (!TACTUS_HAS_CLANG) {
      GTEST_SKIP() << "this build has no Clang";
    }
    program_ = summary_of({host::kernel_source()});
    ASSERT_EQ(program_.failure, "");
  }

  std::vector<Footprint> of(const KernelCase& shape, std::size_t first, std::size_t end) const {
    const Launch launch{shape.dimensions,
                        shape.global,
                        shape.local,
                        shape.offset,
                        {"", "", "", std::string{static_cast<char>(n), 0, 0, 0}}};
    return footprints(*program_.find(shape.name), launch, {shape.dimensions - 1, first, end});
  }

  static std::size_t groups_of(const KernelCase& shape) {
    return shape.global.at(shape.dimensions - 1) / shape.local.at(shape.dimensions - 1);
  }

 private:
  summary::Program program_;
};

TEST_F(Footprints, HoldAllThatASliceChangesAndAllThatItDependsOn) {
  const SliceRunner runner;
  for (const KernelCase& shape : host::kernel_cases(n)) {
    const std::size_t groups = groups_of(shape);
    const std::vector<Footprint> found = of(shape, groups / 2, groups - groups / 4);
    const Contents real = host::make_contents(n, 1);
    Contents spoilt = host::make_contents(n, 2);
    for (std::size_t buffer = 0; buffer < real.size(); ++buffer) {
      for (std::size_t word = 0; word < n * n; ++word) {
        if (has_word(found[buffer].reads, word) || has_word(found[buffer].writes, word)) {
          spoilt.at(buffer)[word] = real.at(buffer)[word];
        }
      }
    }
    const host::Words from_real = runner.run(shape, real);
    const host::Words from_spoilt = runner.run(shape, spoilt);
    ASSERT_NE(from_real, real[2]) << shape.name;
    for (std::size_t word = 0; word < n * n; ++word) {
      ASSERT_EQ(from_real[word],
                has_word(found[2].writes, word) ? from_spoilt[word] : real[2][word])
          << shape.name << ", word " << word;
    }
  }
}

TEST_F(Footprints, AreTightEnoughToKeepHalvesApart) {
  for (const KernelCase& shape : host::kernel_cases(n)) {
    const std::size_t groups = groups_of(shape);
    const ByteRanges both =
        of(shape, 0, groups / 2)[2].writes.shared_with(of(shape, groups / 2, groups)[2].writes);
    EXPECT_EQ(both.empty(), shape.writes_apart) << shape.name;
  }
}

}  // namespace
}  // namespace tactus::access
