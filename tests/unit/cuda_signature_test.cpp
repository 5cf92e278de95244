#include <gmock/gmock.h>

#include "core/device/cuda/signature.hpp"

namespace tactus::device::cuda {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(CudaSignature, ReadsNamesTypesAndSpaces) {
  const auto kernels = read_signatures(R"cuda(
    #define __kernel extern "C" __global__
    // __global__ void commented(int a)
    __device__ float helper(float x) { printf("__global__ void quoted(\"a\")"); return x; }
    extern "C" __global__ void __launch_bounds__(256, 2)
    scale(const float* __restrict__ in, /* , */ unsigned int count, Pair<int, int> pair,
          int out[]) {}
    __kernel void idle(void) {})cuda");
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(kernels[0].name, "scale");
  EXPECT_THAT(kernels[0].parameters,
              ElementsAre(FieldsAre("in", "float", Space::global, 0),
                          FieldsAre("count", "unsigned int", Space::value, 0),
                          FieldsAre("pair", testing::_, Space::value, 0),
                          FieldsAre("out", "int", Space::global, 0)));
  EXPECT_THAT(kernels[1], FieldsAre("idle", testing::IsEmpty(), testing::_));
}

TEST(CudaSignature, SurvivesASourceThatIsCutAnywhere) {
  const std::string_view source = R"(/* a */ __global__ void k(char c = '\'', int* p) { "\\" })";
  for (std::size_t length = 0; length <= source.size(); ++length) {
    EXPECT_LE(read_signatures(source.substr(0, length)).size(), 1);
  }
}

}  // namespace
}  // namespace tactus::device::cuda
