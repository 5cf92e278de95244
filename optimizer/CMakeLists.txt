tactus_module(plan
  SOURCES plan/packer.cpp plan/planner.cpp plan/validator.cpp
  USES tactus_formats)

tactus_module(pool
  SOURCES pool/arena.cpp pool/hazards.cpp pool/ledger.cpp
          pool/opencl/block.cpp pool/opencl/buffer_table.cpp pool/opencl/context_pool.cpp
          pool/opencl/queue_order.cpp pool/opencl/registry.cpp pool/opencl/stage.cpp
  USES tactus_interpose tactus_suballoc)
