// Halves, and NumPy's files. tests/e2e/test_own_work.py has files that NumPy itself has written.

#include <cmath>
#include <random>

#include "rtexec/step/memory/npy.hpp"
#include "tests/unit/errors.hpp"

namespace tactus::rtexec {
namespace {

Half half_of(unsigned bits) {
  Half half;
  half.bits = bits;
  return half;
}

TEST(Half, HasTheValuesOfTheStandard) {
  EXPECT_EQ(half_of(0x0001), 0x1p-24F);
  EXPECT_EQ(half_of(0x0400), 0x1p-14F);
  EXPECT_EQ(half_of(0x3C00), 1.0F);
  EXPECT_EQ(half_of(0xC100), -2.5F);
  EXPECT_EQ(half_of(0x7BFF), 65504.0F);
  EXPECT_EQ(Half(65520.0).bits, 0x7C00);
  EXPECT_EQ(Half(-1e300).bits, 0xFC00);
  EXPECT_EQ(Half(-0.0).bits, 0x8000);
  EXPECT_TRUE(std::isnan(Half(NAN)));
}

TEST(Half, RoundsToTheNearestAndTiesToEvenBetweenAnyTwo) {
  for (unsigned bits = 0; bits < 0x7BFF; ++bits) {
    const double low = half_of(bits);
    const double middle = (low + half_of(bits + 1)) / 2;
    ASSERT_EQ(Half(low).bits, bits);
    ASSERT_EQ(Half(std::nextafter(middle, 0)).bits, bits);
    ASSERT_EQ(Half(middle).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(middle, 1e9)).bits, bits + 1);
  }
}

TEST(Half, AValueThatItCannotHoldIsRefused) {
  EXPECT_THAT(
      [] {
        initial_contents({"x", Role::state, 1, ElementType::float16, {70000}});
      },
      fails_with("the type half cannot hold 70000"));
}

std::string npy_file(const std::string& header, std::string_view data) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(data);
}

const BufferDescription two_by_three{
    .name = "m", .count = 6, .type = ElementType::uint8, .shape = {2, 3}};
const std::string sound_file =
    npy_file("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }\n", "adbecf");

TEST(Npy, FortransOrderBecomesCs) {
  const Bytes bytes = parse_npy(sound_file, two_by_three);
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()), "abcdef");
}

TEST(Npy, EveryShorterFileIsRefused) {
  for (std::size_t size = 0; size < sound_file.size(); ++size) {
    EXPECT_THROW(parse_npy(sound_file.substr(0, size), two_by_three), Error) << size;
  }
}

TEST(Npy, ADamagedFileIsRefusedOrFillsTheBuffer) {
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string file = sound_file;
    for (int change = 0; change <= round % 3; ++change) {
      file[random() % file.size()] = sound_file[random() % file.size()];
    }
    try {
      ASSERT_EQ(parse_npy(file, two_by_three).size(), 6);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 10000);
}

}  // namespace
}  // namespace tactus::rtexec
