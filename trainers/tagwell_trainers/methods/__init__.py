"""One trainer for each kind of base model. `registry` says which of them a method runs."""
