"""Splitting labelled texts so that copies of one text stay on one side."""

import numpy as np


def assign_folds(targets: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold number for each text. Each class is spread evenly, and a group is never split."""
    _, firsts, group_of_text = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(firsts))
    dealt = shuffled[np.argsort(targets[firsts][shuffled], kind="stable")]
    fold_of_group = np.empty(len(firsts), int)
    fold_of_group[dealt] = np.arange(len(firsts)) % folds
    return fold_of_group[group_of_text]
