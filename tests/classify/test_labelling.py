import numpy as np

from pollenfast.classify.labelling import choose_labels


def test_only_label_turns_unknown_and_only_below_one_half():
    probabilities = np.array([[0.1, 0.2, 0.7], [0.5, 0.3, 0.2], [0.3, 0.4999, 0.2001]])
    assert choose_labels(np.array(["01", "NA", "c"]), probabilities, 0.5) == [
        ("c", "c", 0.7),
        ("01", "01", 0.5),
        ("unknown", "NA", 0.4999),
    ]


def test_each_row_may_have_its_own_threshold():
    answers = choose_labels(["a", "b"], np.array([[0.26, 0.74], [0.75, 0.25]]), [0.8, 0.6])
    assert answers == [("unknown", "b", 0.74), ("a", "a", 0.75)]
