# Read by CPack for each generator. An archive unpacks into one folder; a .deb must start at the root.
if(CPACK_GENERATOR STREQUAL TGZ)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
