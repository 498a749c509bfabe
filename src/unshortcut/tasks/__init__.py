"""One file for each task: how rows are encoded, trained on, decoded and scored."""
