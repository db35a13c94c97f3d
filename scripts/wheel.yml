# What builds the Python package. Both are pure Python, and python/backend runs them in whichever Python runs pip.
dependencies:
  - python=3.11
  - nanobind=2.12
  - scikit-build-core=1.1
