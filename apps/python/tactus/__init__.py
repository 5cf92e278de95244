"""Control loops on a GPU: describe, prepare, run. The names are those of the C++ API."""
from ._native import RunningLoop, RunningTasks, StepResult
from .descriptions import (AccessMode, AccessRange, Algorithm, BufferArgument, BufferDescription,
                           DeadlineError, ElementType, Error, KernelDescription, LocalArgument,
                           LoopDescription, MissPolicy, RealTime, Role, ScheduleDescription,
                           Scheduler, Scheduling, TaskDescription, TaskSetDescription, Technique,
                           UserMemory, ValueArgument, WorkDescription)
from .device_memory import DeviceBuffer, StepQueue
from .loops import (Ports, PreparedLoop, PreparedTasks, compare_techniques, load_loop, load_tasks,
                    prepare, prepare_tasks)
from .results import (Bin, ComparedTechnique, Distribution, LoopStatistics, Outputs, Sample,
                      TaskAnalysis, TechniqueComparison)

__all__ = [
    "AccessMode", "AccessRange", "Algorithm", "Bin", "BufferArgument", "BufferDescription",
    "ComparedTechnique", "DeadlineError", "DeviceBuffer", "Distribution", "ElementType", "Error",
    "KernelDescription", "LocalArgument", "LoopDescription", "LoopStatistics", "MissPolicy",
    "Outputs", "Ports", "PreparedLoop", "PreparedTasks", "RealTime", "Role", "RunningLoop",
    "RunningTasks", "Sample", "ScheduleDescription", "Scheduler", "Scheduling", "StepQueue",
    "StepResult", "TaskAnalysis", "TaskDescription", "TaskSetDescription", "Technique",
    "TechniqueComparison", "UserMemory", "ValueArgument", "WorkDescription", "compare_techniques",
    "load_loop", "load_tasks", "prepare", "prepare_tasks",
]
