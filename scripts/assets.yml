# What is embedded in xhsc, installed without its dependencies: Plotly.js, from its makers' Python package.
dependencies:
  - plotly=6.9.0
