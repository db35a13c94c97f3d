# clang-tidy, newer than the compilers of environment.yml: this release skips system headers, and so takes under half the time.
dependencies:
  - clang-tools=22.1
  - clang=22.1
