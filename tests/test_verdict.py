"""The one judge of a change, on predictions with known faults."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from unshortcut.data.example import DataSet, Example
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import read
from unshortcut.evaluation.verdict import DIRECTION, Change, judge

NAMES = ("a", "b", "c", "d")


def said(logits):
    names = NAMES[: logits.shape[1]]
    return [
        Prediction("", None, names[row.argmax()], dict(zip(names, row, strict=True)), outputs=names)
        for row in softmax(logits, axis=1)
    ]


def change(gold, before, after, ways=None):
    rows = [
        Example(str(n), f"text {n}", label=NAMES[y], meta={DIRECTION: ways[n]} if ways else {})
        for n, y in enumerate(gold)
    ]
    return Change(DataSet("rows", rows), said(before), said(after))


def noisy(gold, signal, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(gold), gold.max() + 1))
    return noise + signal * np.eye(gold.max() + 1)[gold]


def cue_change(before, after, rare=0.05):
    """Each model is (weight of the signal, weight of the cue, bias towards the rare class)."""
    gold = np.repeat(np.arange(1000) < 1000 * rare, 2).astype(int)
    has_cue = np.tile([1, 0], 1000)
    ways = ["agrees" if own else "misleads" for own in has_cue == gold]
    logits = (
        noisy(gold, signal) + np.outer(weight * (has_cue - 0.5) + bias, [0, 1])
        for signal, weight, bias in (before, after)
    )
    return change(gold, *logits, ways)


LEANING = (3, 12, 0)


def test_a_removed_cue_is_a_gain():
    verdict = judge([], [cue_change(LEANING, (3, 0, 0))], beyond_noise=True)
    assert not verdict.faults and verdict.gain.low > 30


@pytest.mark.parametrize(
    ("after", "fault"),
    [
        ((3, 0, -50), "answers a on every row"),
        ((3, 0, 50), "answers b on every row"),
        ((3, -12, 0), "the other way round"),
        ((3, -4, 0), "the other way round"),
        ((3, 12, -6), "still relies"),
    ],
)
def test_a_constant_answer_and_an_inverted_or_remaining_cue_are_none(after, fault):
    assert fault in " ".join(judge([], [cue_change(LEANING, after)]).faults)


@given(st.integers(2, 4), st.floats(0.5, 3), st.integers(0, 99))
def test_a_moved_threshold_is_no_gain(classes, scale, seed):
    gold = np.arange(600) % classes
    fair = noisy(gold, 2, seed)
    moved = change(gold, fair + 3 * np.eye(classes)[0], scale * fair)
    verdict = judge([], [moved], beyond_noise=True)
    assert verdict.gain.low > 0
    assert verdict.faults == ["moving the old model's threshold gains as much"]


def test_a_small_gain_in_ranking_is_told_from_a_moved_threshold():
    gold = np.arange(300) % 2
    slightly_better = change(gold, noisy(gold, 1) + np.array([3, 0]), noisy(gold, 1.1))
    assert judge([], [slightly_better], beyond_noise=True).faults == []


def test_a_rare_class_may_not_be_lost_though_accuracy_holds():
    gold = (np.arange(2000) < 12).astype(int)
    before = noisy(gold, 8)
    after = np.where(np.arange(2000)[:, None] < 2, before, [1, 0])
    lost = change(gold, before, after)
    assert lost.result.differences["accuracy"].value > -1
    assert judge([lost]).harms == ["on rows it finds 2 of 12 b rows, against 12"]
    assert "balanced accuracy on rows fell from 100.0 to 58.3" in judge([lost], max_loss=1).losses
    assert judge([lost]).score < judge([change(gold, before, noisy(gold, 0))]).score


def test_a_loss_inside_the_noise_counts_only_where_asked():
    gold = np.arange(200) % 2
    before = noisy(gold, 8)
    after = np.vstack([before[:2, ::-1], before[2:]])
    assert judge([change(gold, before, after)], max_loss=0.5).losses
    assert not judge([change(gold, before, after)], max_loss=0.5, beyond_noise=True).faults


@pytest.mark.parametrize(("rare", "passes"), [(1, True), (60, False)])
def test_one_row_of_a_rare_label_does_not_pass_the_limit(rare, passes):
    gold = [["rude"] * (n < 200) + ["threat"] * (n < rare) for n in range(400)]
    data = read([{"text": f"row {n}", "labels": own} for n, own in enumerate(gold)])
    lost = [[y for y in own if y == "rude" or n % 3] for n, own in enumerate(gold)]
    before, after = ([Prediction("", labels=own) for own in side] for side in (gold, lost))
    assert (not judge([Change(data, before, after)], max_loss=1).faults) == passes


def test_a_few_near_misses_do_not_pass_the_limit_but_wrong_answers_do():
    data = read(
        [
            {
                "question": "Where?",
                "context": f"At pier {n} of the old east dock.",
                "answer": f"pier {n} of the old east dock",
            }
            for n in range(200)
        ]
    )

    def said(count, edit):
        gold = (row.answers[0].text for row in data.examples)
        return [
            Prediction("", answer=edit(own) if n < count else own) for n, own in enumerate(gold)
        ]

    near, wrong = said(4, lambda own: f"At {own}"), said(4, lambda _: "At")
    assert not judge([Change(data, said(0, None), near)], max_loss=1).faults
    assert judge([Change(data, said(0, None), wrong)], max_loss=1).faults
