set(out "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(grammars "${CMAKE_CURRENT_SOURCE_DIR}/XhsLexer.g4" "${CMAKE_CURRENT_SOURCE_DIR}/XhsParser.g4")
add_custom_command(
  OUTPUT "${out}/XhsLexer.cpp" "${out}/XhsLexer.h" "${out}/XhsParser.cpp" "${out}/XhsParser.h"
  COMMAND "${ANTLR_TOOL}" -Dlanguage=Cpp -Werror -no-listener -package xhs::grammar -Xexact-output-dir -o "${out}" -lib "${out}"
          XhsLexer.g4 XhsParser.g4
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  DEPENDS ${grammars}
  COMMENT "Generating the parser")
add_library(xhs_grammar STATIC "${out}/XhsLexer.cpp" "${out}/XhsParser.cpp")
target_include_directories(xhs_grammar SYSTEM PUBLIC "${out}" "${ANTLR_INCLUDE}")
target_link_libraries(xhs_grammar PUBLIC "${ANTLR_RUNTIME}" Threads::Threads)
