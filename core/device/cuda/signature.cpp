#include "core/device/cuda/signature.hpp"

#include <charconv>

#include "core/base/fail.hpp"
#include "core/device/kernel_text.hpp"

namespace tactus::device::cuda {
namespace {

Parameter read_parameter(std::span<const Token> tokens, bool is_cuda) {
  Parameter parameter;
  Space pointed_to = Space::global;
  std::vector<std::string_view> words;
  for (const Token& token : tokens) {
    const auto is_qualifier = [&](std::string_view name) {
      return token.text.starts_with("__") ? token.text.substr(2) == name
                                          : token.text == name && !is_cuda;
    };
    if (token.is_one_of({"*", "["})) {
      parameter.space = pointed_to;
    }
    if (token.is_one_of({"[", "="})) {
      break;
    }
    if (is_qualifier("local")) {
      pointed_to = Space::local;
    } else if (is_qualifier("constant")) {
      pointed_to = Space::constant;
    } else if (token.is_word() && !is_qualifier("global") && !is_qualifier("private") &&
               !is_qualifier("restrict") &&
               !token.is_one_of({"const", "volatile", "__restrict__", "__grid_constant__"})) {
      words.push_back(token.text);
    }
  }
  if (words.size() > 1) {
    parameter.name = words.back();
    words.pop_back();
  }
  for (const std::string_view word : words) {
    parameter.type_name += parameter.type_name.empty() ? "" : " ";
    parameter.type_name += word;
  }
  if (parameter.space == Space::value && (parameter.type_name == "cudaTextureObject_t" ||
                                          parameter.type_name == "cudaSurfaceObject_t")) {
    parameter.space = Space::object;
  }
  return parameter;
}

// CUDA's compiler passes over this attribute, so the size has to be checked for it.
std::array<std::size_t, 3> read_required_size(const Tokens& tokens, const FunctionText& kernel) {
  std::array<std::size_t, 3> size{};
  for (std::size_t place = kernel.start; place + 6 < kernel.body; ++place) {
    for (std::size_t axis = 0; axis < 3 && tokens[place].text == "reqd_work_group_size"; ++axis) {
      const std::string_view number = tokens[place + 2 + 2 * axis].text;
      std::from_chars(number.begin(), number.end(), size.at(axis));
      if (size.at(axis) == 0 || !tokens[place + 3 + 2 * axis].is_one_of({",", ")"})) {
        fail("on CUDA, reqd_work_group_size takes plain numbers");
      }
    }
  }
  return size;
}

}  // namespace

std::vector<Signature> read_signatures(std::string_view source) {
  const Tokens tokens = tokenise(source);
  const bool is_cuda = is_cuda_dialect(tokens);
  std::vector<Signature> signatures;
  for (const FunctionText& function : find_functions(tokens)) {
    if (!function.is_kernel) {
      continue;
    }
    Signature& signature = signatures.emplace_back(Signature{
        std::string(tokens[function.name].text), {}, read_required_size(tokens, function)});
    for (const auto& [first, end] : function.parameters) {
      signature.parameters.push_back(
          read_parameter(std::span(tokens).subspan(first, end - first), is_cuda));
    }
  }
  return signatures;
}

}  // namespace tactus::device::cuda
