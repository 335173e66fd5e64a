# Turns the c and cpp blocks of a Markdown page into source files.
#
# A block with no `int main` is a fragment, and is wrapped in one. What a block must print is given
# by comments of the form "prints TEXT", and by a text block that directly follows it.

set(c_headers "#include <jitweld.h>\n#include <stdio.h>\n#include <stdlib.h>\n")
set(cpp_headers "#include <jitweld.hpp>\n#include <cstdio>\n#include <iostream>\n")

# Splits the variable `text` at the first `mark`: `head` gets what is before it, and `text` the rest.
function(take_until mark text head)
  string(FIND "${${text}}" "${mark}" at)
  if(at EQUAL -1)
    message(FATAL_ERROR "${page}: expected \"${mark}\" before the end of:\n${${text}}")
  endif()
  string(SUBSTRING "${${text}}" 0 ${at} before)
  string(LENGTH "${before}${mark}" taken)
  string(SUBSTRING "${${text}}" ${taken} -1 after)
  set(${head} "${before}" PARENT_SCOPE)
  set(${text} "${after}" PARENT_SCOPE)
endfunction()

function(count_lines text result)
  string(REGEX REPLACE "[^\n]+" "" line_ends "${text}")
  string(LENGTH "${line_ends}" count)
  set(${result} ${count} PARENT_SCOPE)
endfunction()

# So that editing one block rebuilds no other.
function(write_if_changed path text)
  file(WRITE ${path}.new "${text}")
  file(COPY_FILE ${path}.new ${path} ONLY_IF_DIFFERENT)
  file(REMOVE ${path}.new)
endfunction()

# A compiler's messages name the page and its line.
function(write_program path code language page line)
  if(code MATCHES "int main\\(")
    write_if_changed(${path} "#line ${line} \"${page}\"\n${code}\n")
    return()
  endif()
  string(REGEX MATCHALL "#include [^\n]*" includes "${code}")
  string(REGEX REPLACE "#include [^\n]*" "" body "${code}")
  list(JOIN includes "\n" includes)
  write_if_changed(${path} "${${language}_headers}${includes}
int main(void)
{
#line ${line} \"${page}\"
${body}
return jw_error() != JW_OK;
}\n")
endfunction()

function(write_expected_lines path code following)
  set(lines "")
  while(code MATCHES "(/[*/] prints )")
    take_until("${CMAKE_MATCH_1}" code skipped)
    string(REGEX MATCH "^[^\n]+" comment "${code}")
    string(REGEX REPLACE " \\*/$" "" comment "${comment}")
    string(APPEND lines "${comment}\n")
  endwhile()
  if(following MATCHES "^\n\n```text\n([^`]*)```")
    string(APPEND lines "${CMAKE_MATCH_1}")
  endif()
  write_if_changed(${path} "${lines}")
endfunction()

# Writes STEM_1.c, STEM_1.expected, STEM_2.cpp and so on, and lists the sources in `result`.
function(extract_blocks page stem result)
  file(READ ${page} rest)
  count_lines("${rest}" all_lines)
  set(sources "")
  set(number 0)
  while(rest MATCHES "```(c|cpp)\n")
    set(language ${CMAKE_MATCH_1})
    take_until("```${language}\n" rest prose)
    count_lines("${rest}" lines_left)
    math(EXPR line "${all_lines} - ${lines_left} + 1")
    math(EXPR number "${number} + 1")
    take_until("```" rest code)
    write_program(${stem}_${number}.${language} "${code}" ${language} ${page} ${line})
    write_expected_lines(${stem}_${number}.expected "${code}" "${rest}")
    list(APPEND sources ${stem}_${number}.${language})
  endwhile()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()
