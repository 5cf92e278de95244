#pragma once

// A hook has to pass on each of its parameters, and the list of functions names only some. These
// macros declare them all again, as argument_0 and so on, with the types of a given signature.

#include <cstddef>
#include <tuple>

namespace tactus::inject {

template <typename Signature, std::size_t Index>
struct ParameterOf;

template <typename Result, typename... Parameters, std::size_t Index>
struct ParameterOf<Result(Parameters...), Index>
    : std::tuple_element<Index, std::tuple<Parameters...>> {};

}  // namespace tactus::inject

/// `list` is the signature's parameters in parentheses, and is only counted.
#define TACTUS_PARAMETERS(signature, list) \
  TACTUS_REPEAT(TACTUS_COUNT list, TACTUS_PARAMETER, signature)
#define TACTUS_ARGUMENTS(list) TACTUS_REPEAT(TACTUS_COUNT list, TACTUS_ARGUMENT, )

#define TACTUS_PARAMETER(signature, index) \
  tactus::inject::ParameterOf<signature, index>::type argument_##index
#define TACTUS_ARGUMENT(signature, index) argument_##index

#define TACTUS_COUNT(...)                                                                        \
  TACTUS_SEVENTEENTH(__VA_ARGS__ __VA_OPT__(, ) 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, \
                     2, 1, 0, )
#define TACTUS_SEVENTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count

// In two steps, so that the count is expanded before it is pasted.
#define TACTUS_REPEAT(count, item, signature) TACTUS_REPEAT_COUNTED(count, item, signature)
#define TACTUS_REPEAT_COUNTED(count, item, signature) TACTUS_REPEAT_##count(item, signature)
#define TACTUS_REPEAT_0(item, signature)
#define TACTUS_REPEAT_1(item, signature) item(signature, 0)
#define TACTUS_REPEAT_2(item, signature) TACTUS_REPEAT_1(item, signature), item(signature, 1)
#define TACTUS_REPEAT_3(item, signature) TACTUS_REPEAT_2(item, signature), item(signature, 2)
#define TACTUS_REPEAT_4(item, signature) TACTUS_REPEAT_3(item, signature), item(signature, 3)
#define TACTUS_REPEAT_5(item, signature) TACTUS_REPEAT_4(item, signature), item(signature, 4)
#define TACTUS_REPEAT_6(item, signature) TACTUS_REPEAT_5(item, signature), item(signature, 5)
#define TACTUS_REPEAT_7(item, signature) TACTUS_REPEAT_6(item, signature), item(signature, 6)
#define TACTUS_REPEAT_8(item, signature) TACTUS_REPEAT_7(item, signature), item(signature, 7)
#define TACTUS_REPEAT_9(item, signature) TACTUS_REPEAT_8(item, signature), item(signature, 8)
#define TACTUS_REPEAT_10(item, signature) TACTUS_REPEAT_9(item, signature), item(signature, 9)
#define TACTUS_REPEAT_11(item, signature) TACTUS_REPEAT_10(item, signature), item(signature, 10)
#define TACTUS_REPEAT_12(item, signature) TACTUS_REPEAT_11(item, signature), item(signature, 11)
#define TACTUS_REPEAT_13(item, signature) TACTUS_REPEAT_12(item, signature), item(signature, 12)
#define TACTUS_REPEAT_14(item, signature) TACTUS_REPEAT_13(item, signature), item(signature, 13)
#define TACTUS_REPEAT_15(item, signature) TACTUS_REPEAT_14(item, signature), item(signature, 14)
#define TACTUS_REPEAT_16(item, signature) TACTUS_REPEAT_15(item, signature), item(signature, 15)
