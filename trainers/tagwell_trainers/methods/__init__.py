"""One file for each part that a model can have. `table` says which parts a method trains."""
