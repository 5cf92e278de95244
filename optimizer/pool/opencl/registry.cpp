#include "optimizer/pool/opencl/registry.hpp"

#include <algorithm>

namespace tactus::optimizer {

void Registry::add_context(cl_context context) {
  retire_pools();
  const auto pool = std::make_shared<ContextPool>(services_, context);
  const std::lock_guard lock(services_.mutex);
  contexts_.insert({context, {pool}});
}

void Registry::retain_context(cl_context context) {
  const std::lock_guard lock(services_.mutex);
  const auto found = contexts_.find(context);
  if (found != contexts_.end()) {
    ++found->second.references;
    return;
  }
  // A program can get a released context back from a buffer that it still holds.
  const auto retiring = std::ranges::find(retiring_, context, &ContextPool::context);
  if (retiring != retiring_.end()) {
    contexts_.insert({context, {*retiring}});
    retiring_.erase(retiring);
  }
}

void Registry::release_context(cl_context context) {
  {
    const std::lock_guard lock(services_.mutex);
    const auto found = contexts_.find(context);
    if (found == contexts_.end() || --found->second.references > 0) {
      return;
    }
    retiring_.push_back(found->second.pool);
    contexts_.erase(found);
  }
  retire_pools();
}

std::shared_ptr<ContextPool> Registry::pool_of(cl_context context) {
  const std::lock_guard lock(services_.mutex);
  const auto found = contexts_.find(context);
  return found == contexts_.end() ? nullptr : found->second.pool;
}

void Registry::retire_pools() {
  std::vector<std::shared_ptr<ContextPool>> candidates;
  {
    const std::lock_guard lock(services_.mutex);
    candidates = retiring_;
  }
  for (const std::shared_ptr<ContextPool>& pool : candidates) {
    if (pool->unused()) {
      const std::lock_guard lock(services_.mutex);
      std::erase(retiring_, pool);
    }
  }
}

void Registry::tidy_after(cl_command_queue finished) {
  std::unique_lock lock(services_.mutex);
  const auto found = queues_.find(finished);
  cl_context context = found == queues_.end() ? nullptr : found->second.context;
  lock.unlock();
  if (const std::shared_ptr<ContextPool> pool = pool_of(context); pool && !pool->is_inherited()) {
    pool->trim_blocks();
  }
  retire_pools();
}

void Registry::add_queue(cl_context context, cl_command_queue queue) {
  retain_context(context);
  const std::shared_ptr<ContextPool> pool = pool_of(context);
  if (!pool) {
    return;
  }
  const std::shared_ptr<QueueState> state = pool->order().adopt(queue);
  const std::lock_guard lock(services_.mutex);
  queues_[queue] = {context, state};
}

void Registry::retain_queue(cl_command_queue queue) {
  const std::lock_guard lock(services_.mutex);
  const auto found = queues_.find(queue);
  if (found != queues_.end()) {
    ++found->second.state->references;
  }
}

bool Registry::release_queue(cl_command_queue queue) {
  Queue released;
  {
    const std::lock_guard lock(services_.mutex);
    const auto found = queues_.find(queue);
    if (found == queues_.end() || --found->second.state->references > 0) {
      return false;
    }
    released = std::move(found->second);
    queues_.erase(found);
  }
  const bool marked = attempt([&] {
    const std::shared_ptr<ContextPool> pool = pool_of(released.context);
    if (!pool->is_inherited()) {
      pool->order().abandon(*released.state);
    }
    release_context(released.context);
  });
  if (!marked) {
    services_.has_unseen_commands = true;
  }
  return true;
}

std::shared_ptr<QueueState> Registry::state_of(Handle queue) {
  const std::lock_guard lock(services_.mutex);
  const auto found = queues_.find(queue);
  return found == queues_.end() ? nullptr : found->second.state;
}

}  // namespace tactus::optimizer
