// An argument that does not fit its parameter is refused by name, and never reaches the driver.

#include "tests/contract/test_device.hpp"
#include "tests/unit/errors.hpp"

namespace tactus {
namespace {

class Arguments : public OnDevice {
 protected:
  static PreparedLoop prepare_with(const std::string& parameter, const Argument& argument) {
    return prepare_here({.source = R"(
        typedef float real;
        typedef ulong uint64;
        typedef enum { off, on } mode;
        typedef struct { float gain, offset; } pair;
        #ifndef __CUDACC__
        typedef sampler_t lookup;
        #endif
        __kernel void k()" + parameter +
                                   " given, __global int* out) { *out = sizeof given; }",
                         .buffers = {{"floats", Role::input, 4},
                                     {"ulongs", Role::input, 4, ElementType::uint64},
                                     {"out", Role::output, 1, ElementType::int32}},
                         .kernels = {{"k", {1}, {argument, BufferArgument{"out"}}}}})
        .value();
  }

  static void expect_refusal(const std::string& parameter, const Argument& argument,
                             const std::string& cause) {
    EXPECT_THAT([&] { prepare_with(parameter, argument); },
                fails_with("kernel 'k': parameter 'given' " + cause));
  }
};

TEST_P(Arguments, TheDriversObjectsAreRefused) {
  const ValueArgument handle{1, ElementType::uint64};
  if (device_id() == "cuda:0") {
    expect_refusal("cudaTextureObject_t", handle, "(cudaTextureObject_t) is an image");
    return;
  }
  expect_refusal("read_only image2d_t", BufferArgument{"floats"}, "(image2d_t) is an image");
  expect_refusal("sampler_t", handle, "(sampler_t) is an image, a sampler");
  expect_refusal("lookup", handle, "(lookup) is an image, a sampler");
}

TEST_P(Arguments, ATypedefOrAStructureHidesNoMisfit) {
  expect_refusal("real", ValueArgument{1, ElementType::int32},
                 "is a real, which is float, not int");
  expect_refusal("pair", ValueArgument{1, ElementType::float32}, "is a pair of 8 bytes");
  expect_refusal("float4", ValueArgument{1, ElementType::float32}, "is a float4 of 16 bytes");
  expect_refusal("__global uint64*", BufferArgument{"floats"}, "points to uint64, which is ulong");
}

TEST_P(Arguments, WhatFitsBehindATypedefIsPassed) {
  const std::vector<std::tuple<std::string, Argument, int>> cases{
      {"real", ValueArgument{1, ElementType::float32}, 4},
      {"mode", ValueArgument{1, ElementType::int32}, 4},
      {"__global uint64*", BufferArgument{"ulongs"}, 8},
      {"__global pair*", BufferArgument{"floats"}, 8}};
  for (const auto& [parameter, argument, bytes] : cases) {
    PreparedLoop loop = prepare_with(parameter, argument);
    ASSERT_TRUE(loop.start().step().ok());
    EXPECT_EQ(loop.output<int>("out")[0], bytes) << parameter;
  }
}

INSTANTIATE_TEST_SUITE_P(Loop, Arguments, on_both_apis(Technique::copy), name_of_case);

}  // namespace
}  // namespace tactus
