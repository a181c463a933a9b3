import { test } from "../support/fixtures.js";
import { expectGreenThenRed } from "./shapes.js";

test("a CMake project in a subfolder is checked by ctest, and its build stays out of the pull request", ({
  newRepo,
}) =>
  expectGreenThenRed(newRepo, {
    files: {
      "core/CMakeLists.txt": `cmake_minimum_required(VERSION 3.10)
project(words C)
option(WORDS_BUILD_TESTS "Build the tests" OFF)
if(WORDS_BUILD_TESTS)
  enable_testing()
  add_executable(greets tests/greets.c word.c)
  add_test(NAME greets COMMAND greets)
endif()
`,
      "core/Makefile": "test:\n\techo only a demo\n",
      "core/word.c": 'const char *word = "hello";\n',
      "core/tests/greets.c":
        '#include <string.h>\nextern const char *word;\nint main(void) { return strcmp(word, "hello") != 0; }\n',
    },
    source: "core/word.c",
    check: "core/tests/greets.c",
    build: "mkdir core/cmake-build && touch core/cmake-build/word.o",
    failing: "greets",
  }));
