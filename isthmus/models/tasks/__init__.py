"""One module per clinical question: a typed input and a model in, an opinion out."""
