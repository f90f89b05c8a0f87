"""One normaliser and tokeniser, used by training and scoring alike."""
