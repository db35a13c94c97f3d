# What tests and type-checks the Python package. Its Python is the oldest that the package supports.
dependencies:
  - python=3.11
  - pip
  - pandas=3.0
  - pandas-stubs=3.0
  - pytest=9
  - nbclient
  - ipykernel
