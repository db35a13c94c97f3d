# LibYAML, whose static archive xhsc links to read InfraGraph. It is installed without its dependencies.
dependencies:
  - yaml=0.2.5
