# What tests the editors' side: a real client of the language server, and Node.js for the extension and the browser.
dependencies:
  - nvim=0.12
  - nodejs=22
