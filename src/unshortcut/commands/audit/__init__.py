"""`audit`: the shortcuts in a data set, and how far a model leans on them."""
