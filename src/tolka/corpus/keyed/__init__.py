"""Files of a program's messages, parsed once for corpora and documents alike. One module for each format."""
