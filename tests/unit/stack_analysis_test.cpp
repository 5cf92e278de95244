#include "core/device/cuda/stack_analysis.hpp"

#include <gmock/gmock.h>

namespace tactus::device::cuda {
namespace {

using testing::HasSubstr;

std::string doubt_about(const std::string& body) {
  return StackAnalysis(".version 8.0\n.entry run() {\n" + body + "\n}", 90).doubt_about("run");
}

TEST(StackOfPtx, IsKnownWithoutCallsOrWithOnlyThoseThatHaveAStackOfTheirOwn) {
  EXPECT_EQ(doubt_about("ld.param.u64 %rd1, [recall]; st.u32 [caller], 1;"), "");
  EXPECT_EQ(doubt_about("\tcall.uni (retval0), \n\tvprintf, \n\t(param0);"), "");
  EXPECT_EQ(doubt_about("call.uni\n__assertfail,\n(param0);"), "");
  EXPECT_EQ(doubt_about("call.uni (retval0), __internal_accurate_pow, (param0);"), "");
}

TEST(StackOfPtx, IsNotKnownWithAnyOtherCallOrWithAlloca) {
  EXPECT_THAT(doubt_about("{call descend;}"), HasSubstr("calls descend"));
  EXPECT_THAT(doubt_about("@%p1 call.uni (retval0), malloc, (param0);"), HasSubstr("malloc"));
  EXPECT_THAT(doubt_about("call(retval0), %rd8, (param0), prototype;"), HasSubstr("a pointer"));
  EXPECT_THAT(doubt_about("\talloca.u64 %rd2, %rd1, 16;"), HasSubstr("alloca"));
}

TEST(StackOfAnImage, IsNotKnownIfItCannotBeRead) {
  for (const char* const image : {"", "no code", "\177ELF", "\x50\xED\x55\xBA"}) {
    EXPECT_THAT(StackAnalysis(image, 90).doubt_about("run"), HasSubstr("cannot read")) << image;
  }
}

}  // namespace
}  // namespace tactus::device::cuda
