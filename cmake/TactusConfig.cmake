include("${CMAKE_CURRENT_LIST_DIR}/TactusTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TactusRewrite.cmake")
