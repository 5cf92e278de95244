#include "optimizer/pool/cuda/block.hpp"

namespace tactus::optimizer {

CudaBlock::CudaBlock(CudaServices& services, std::uint64_t start, std::uint64_t bytes,
                     bool is_mapped, std::function<void()> give_back)
    : services_(services), start_(start), is_mapped_(is_mapped), give_back_(std::move(give_back)) {
  const std::lock_guard lock(services_.mutex);
  services_.memory.add_block(start, bytes);
}

CudaBlock::~CudaBlock() {
  std::unique_lock lock(services_.mutex);
  services_.memory.remove_block(start_);
  lock.unlock();
  give_back_();
}

}  // namespace tactus::optimizer
