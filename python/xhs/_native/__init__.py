"""The extension module, one folder down so that it finds its plugins in ../lib/xhsc."""
