#pragma once

#include "core/device/cuda/context.hpp"

namespace tactus::device::cuda {

class CudaBuffer final : public Buffer {
 public:
  /// Stream-ordered memory is taken and freed in `stream`, which must outlive the buffer.
  CudaBuffer(const Context& context, StreamHandle stream, Shape shape, MemoryKind kind);
  CudaBuffer(const CudaBuffer&) = delete;
  CudaBuffer& operator=(const CudaBuffer&) = delete;
  ~CudaBuffer() override;

  std::size_t size() const noexcept override;
  std::byte* host() const noexcept override;
  void* native() const noexcept override;
  /// Has the device zero new managed memory, which has no pages until it is written.
  void commit();

 private:
  void allocate_in_host_memory();

  const Context& context_;
  StreamHandle stream_;
  MemoryKind kind_;
  std::size_t size_;
  Pointer pointer_ = 0;
  void* host_ = nullptr;
  bool committed_ = false;
};

inline Pointer pointer_of(const Buffer& buffer) noexcept {
  return reinterpret_cast<Pointer>(buffer.native());
}

}  // namespace tactus::device::cuda
