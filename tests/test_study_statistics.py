"""A study's intervals and votes, on predictions with known scores."""

import numpy as np
import pytest
from scipy import stats

from unshortcut.data.example import Answer, DataSet, Example
from unshortcut.data.predictions import Prediction
from unshortcut.studies.draws import draws_of, estimates_of
from unshortcut.studies.recipe import Recipe
from unshortcut.studies.voting import vote


def rows(count, name="a"):
    examples = [Example(str(n), f"text {n}", label="yes") for n in range(count)]
    return DataSet(name, examples)


def accuracy(tests, right_by_seed):
    recipe = Recipe(columns={test.name: [test.name] for test in tests}, data={}, variants={})
    by_seed = [
        {
            test.name: [
                Prediction("", label="yes" if n < right else "no") for n in range(len(test))
            ]
            for test in tests
        }
        for right in right_by_seed
    ]
    return estimates_of(draws_of(recipe, tests, by_seed))["accuracy"]


def test_one_seed_has_the_binomial_interval():
    found, exact = accuracy([rows(400)], [300])["a"], stats.binomtest(300, 400).proportion_ci()
    assert found.value == 75
    assert (found.low, found.high) == pytest.approx(100 * np.array(exact), abs=0.6)


def test_one_right_row_is_no_proof_and_a_tiny_set_has_an_interval():
    assert accuracy([rows(500)], [1])["a"].low == 0
    found = accuracy([rows(2)], [1])["a"]
    assert (found.low, found.high) == (0, 100)


def test_where_seeds_differ_more_than_rows_the_interval_is_students():
    found = accuracy([rows(5000)], [2250, 2500, 2750])["a"]
    wanted = stats.t.interval(0.95, 2, 50, stats.sem([45, 50, 55]))
    assert (found.low, found.high) == pytest.approx(wanted, abs=2)


def test_a_set_made_from_another_does_not_narrow_the_mean():
    plain = rows(100)
    edited = plain.having((row.derive("typo", text=row.text + "x") for row in plain.examples), "b")
    found = accuracy([plain, edited], [60])
    assert found["Mean"] == found["a"]


def test_classes_that_the_test_set_does_not_tell_apart_vote_together():
    names = ("entailment", "neutral", "contradiction")
    members = [[Prediction("0", label=name, outputs=names)] for name in names]

    def winner(labels):
        test = DataSet("t", [Example("0", "a", "b", label) for label in labels])
        return vote(test, members)[0].label

    assert winner(["entailment", "non-entailment"]) == "neutral"
    assert winner(names) == "entailment"


def test_spellings_of_an_answer_vote_together():
    test = DataSet("t", [Example("0", "q", "c", answers=(Answer("c", 0),))])
    members = [[Prediction("0", answer=answer)] for answer in ("Congo", "the Nile", "Nile.")]
    assert vote(test, members)[0].answer == "the Nile"
