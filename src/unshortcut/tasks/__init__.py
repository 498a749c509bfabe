"""Classification and extractive QA: encode, loss, decode."""
