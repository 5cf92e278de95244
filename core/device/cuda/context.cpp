#include "core/device/cuda/context.hpp"

namespace tactus::device::cuda {
namespace {

void pop_context() {
  ContextHandle popped = nullptr;
  driver().pop_context(&popped);
}

}  // namespace

Context::Context(Ordinal device) {
  check("cuCtxCreate", driver().create_context(&handle_, 0, device));
  pop_context();
}

Context::~Context() {
  driver().destroy_context(handle_);
}

Current::Current(const Context& context) noexcept
    : pushed_(driver().push_context(context.handle()) == success) {}

Current::~Current() {
  if (pushed_) {
    pop_context();
  }
}

}  // namespace tactus::device::cuda
