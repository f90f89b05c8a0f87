"""Plain functions over the out-of-fold probabilities of members: (members, texts, classes)."""
