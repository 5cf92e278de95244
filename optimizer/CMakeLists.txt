# The pool's decisions, which the planner replays.
tactus_module(placement
  SOURCES pool/arena.cpp pool/hazards.cpp pool/object_cache.cpp pool/planned_blocks.cpp
  USES tactus_suballoc)

tactus_module(plan
  SOURCES plan/blocks.cpp plan/csv.cpp plan/gaps.cpp plan/greedy.cpp plan/interleavings.cpp
          plan/lifetimes.cpp plan/mirror_classes.cpp plan/objects.cpp plan/packer.cpp
          plan/parts.cpp plan/planner.cpp plan/replay.cpp plan/roles.cpp plan/search.cpp
          plan/slot_table.cpp plan/uses.cpp plan/validator.cpp
  USES tactus_formats tactus_placement)

tactus_module(pool
  SOURCES binding/deferred_table.cpp binding/mirrors.cpp binding/opencl_stage.cpp
          lean/cuda_stage.cpp pool/ledger.cpp
          pool/cuda/allocator.cpp pool/cuda/block.cpp pool/cuda/driver.cpp pool/cuda/managed.cpp
          pool/cuda/mapped_range.cpp pool/cuda/memory_table.cpp pool/cuda/stage.cpp
          pool/cuda/stream_markers.cpp pool/cuda/stream_ordered.cpp pool/cuda/upstream.cpp
          pool/cuda/waits.cpp pool/cuda/work_order.cpp
          pool/opencl/block.cpp pool/opencl/buffer_table.cpp pool/opencl/context_pool.cpp
          pool/opencl/late_callbacks.cpp pool/opencl/memory_hooks.cpp
          pool/opencl/pending_destructors.cpp pool/opencl/queue_order.cpp pool/opencl/registry.cpp
          pool/opencl/stage.cpp pool/opencl/svm_table.cpp
  USES tactus_interpose tactus_placement)

# For `tactus` itself, which runs it on the pool's behalf.
tactus_module(sub_buffer_check SOURCES pool/opencl/sub_buffer_check.cpp USES tactus_device)

# Otherwise position-independent code does not inline a function that has a public name.
foreach(module placement plan pool)
  target_compile_options(tactus_${module} PRIVATE -fno-semantic-interposition)
endforeach()

# Its private names are those of the pool's stage.
set_source_files_properties(binding/opencl_stage.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(TARGET tactus_syntax)
  tactus_module(rewrite_passes
    SOURCES rewrite/buffers.cpp rewrite/call_graph.cpp rewrite/edits.cpp rewrite/first_copies.cpp
            rewrite/idle_iterations.cpp
            rewrite/known_functions.cpp rewrite/lasting.cpp rewrite/redundancy.cpp rewrite/runs.cpp
            rewrite/writer.cpp
    USES tactus_plan)
  tactus_module(rewrite
    SOURCES rewrite/counted_loops.cpp rewrite/cuda_calls.cpp rewrite/expressions.cpp
            rewrite/kernels.cpp rewrite/mentions.cpp rewrite/parse_cuda.cpp rewrite/reader.cpp
            rewrite/rewrite.cpp rewrite/sites.cpp rewrite/statements.cpp
    USES tactus_rewrite_passes tactus_summary tactus_syntax)
endif()
