// What nvcc really makes of each way to need a stack. These tests need no GPU.

#include <gmock/gmock.h>

#include <random>

#include "core/base/files.hpp"
#include "core/device/cuda/stack_analysis.hpp"

namespace {

using tactus::device::cuda::StackAnalysis;
using testing::HasSubstr;

std::string image(const std::string& name) {
  return std::string(tactus::MappedFile(TACTUS_BINARIES "/stacks" + name).bytes());
}

TEST(StackOfBuiltCode, IsJudgedForEachKernelInEveryContainer) {
  for (const char* const name : {".cubin", "-lz4.fatbin", "-compressed.fatbin"}) {
    const StackAnalysis analysis(image(name), 90);
    EXPECT_EQ(analysis.doubt_about("_Z7add_onePi"), "") << name;
    EXPECT_EQ(analysis.doubt_about("_Z11with_arraysILi2048EEvPi"), "") << name;
    EXPECT_EQ(analysis.doubt_about("_Z16print_and_assertPii"), "") << name;
    EXPECT_THAT(analysis.doubt_about("_Z7recursePii"), HasSubstr("may recurse")) << name;
    EXPECT_THAT(analysis.doubt_about("_Z15call_indirectlyPi"), HasSubstr("may recurse")) << name;
  }
}

TEST(StackOfBuiltCode, IsNotKnownForACallIntoAnotherModule) {
  EXPECT_NE(StackAnalysis(image("-pointer.cubin"), 90).doubt_about("call"), "");
}

TEST(StackOfBuiltCode, IsThatOfThePtxOnACardWithNoCubin) {
  EXPECT_THAT(StackAnalysis(image("-lz4.fatbin"), 120).doubt_about("_Z7add_onePi"),
              HasSubstr("in a module that calls"));
  EXPECT_THAT(StackAnalysis(image("-lz4.fatbin"), 80).doubt_about("_Z7add_onePi"),
              HasSubstr("cannot read"));
}

TEST(StackOfBuiltCode, IsNotKnownWithAllocaOrMalloc) {
  EXPECT_THAT(StackAnalysis(image("-alloca.cubin"), 90).doubt_about("_Z10use_allocaPii"),
              HasSubstr("alloca"));
  const StackAnalysis with_malloc(image("-malloc.cubin"), 90);
  EXPECT_THAT(with_malloc.doubt_about("_Z8use_heapPi"), HasSubstr("malloc"));
  EXPECT_TRUE(with_malloc.uses_heap());
}

TEST(StackOfBuiltCode, IsNotKnownOnceItIsCutShort) {
  std::mt19937 random(1);
  for (const char* const name : {".cubin", "-lz4.fatbin", "-compressed.fatbin"}) {
    const std::string whole = image(name);
    for (int trial = 0; trial < 200; ++trial) {
      const std::string start = whole.substr(0, random() % whole.size());
      EXPECT_NE(StackAnalysis(start, 90).doubt_about("_Z7recursePii"), "") << start.size();
    }
  }
}

}  // namespace
