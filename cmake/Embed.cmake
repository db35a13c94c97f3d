# Writes FILES into OUTPUT as the table that stdlib/embedded.h declares. NAME.xhs becomes the module std.NAME.
set(entries "")
foreach(path IN LISTS FILES)
  get_filename_component(name "${path}" NAME)
  string(REGEX REPLACE "^(.*)\\.xhs$" "std.\\1" name "${name}")
  file(READ "${path}" content)
  string(APPEND entries "    {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"stdlib/embedded.h\"
static constexpr xhs::stdlib::File kFiles[] = {\n${entries}};
std::span<const xhs::stdlib::File> xhs::stdlib::files() { return kFiles; }
")
