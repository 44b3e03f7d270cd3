import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from isthmus.models.forest import Forest, fit_forest


def cases(count, seed=0):
    generator = np.random.default_rng(seed)
    inputs = generator.normal(size=(count, 4))
    return inputs, np.digitize(inputs[:, 0] + 0.5 * inputs[:, 1] + generator.normal(0, 0.3, count), [-0.5, 0.5])


@pytest.fixture(scope="module")
def classifier():
    return RandomForestClassifier(15, min_samples_leaf=2, random_state=0).fit(*cases(300))


@pytest.fixture(scope="module")
def forest(classifier):
    return Forest.from_bytes(Forest.from_scikit_learn(classifier).to_bytes())


def test_a_stored_forest_agrees_with_scikit_learn_even_on_its_thresholds(classifier, forest):
    thresholds = np.concatenate([each.tree_.threshold[:10] for each in classifier.estimators_])
    inputs = np.vstack([cases(100, seed=1)[0], np.repeat(thresholds[:, None], 4, axis=1)])

    ours = [forest.probabilities(row) for row in inputs]

    np.testing.assert_allclose(ours, classifier.predict_proba(inputs), atol=1e-6)


def test_a_missing_input_takes_both_branches_by_their_training_shares(classifier, forest):
    def walk(tree, node, row):
        left, right, weights = tree.children_left[node], tree.children_right[node], tree.weighted_n_node_samples
        if left < 0:
            return tree.value[node, 0]
        if np.isnan(value := row[tree.feature[node]]):
            return sum(weights[child] * walk(tree, child, row) for child in (left, right)) / weights[node]
        return walk(tree, left if value <= tree.threshold[node] else right, row)

    inputs = cases(20, seed=2)[0]
    inputs[np.random.default_rng(0).random(inputs.shape) < 0.4] = np.nan
    for row in inputs:
        expected = np.mean([walk(each.tree_, 0, row) for each in classifier.estimators_], axis=0)
        np.testing.assert_allclose(forest.probabilities(row), expected, atol=1e-6)


def test_contributions_lead_from_the_baseline_to_the_opinion(forest):
    row = [2.0, np.nan, 0.3, -0.1]

    moved = forest.contributions(row)

    np.testing.assert_allclose(forest.baseline + moved.sum(axis=0), forest.probabilities(row), atol=1e-6)
    assert moved[:, 2].argmax() == 0
    assert not moved[1].any()


def test_having_been_tested_is_not_learned_as_a_finding():
    generator = np.random.default_rng(0)
    labels = np.arange(600) % 2
    only_in_positives = np.where(labels, generator.normal(size=600), np.nan)
    forest = fit_forest(np.c_[only_in_positives, np.full(600, np.nan)], labels, seed=0, trees=30, least_in_leaf=40)

    assert forest.probabilities([np.nan, np.nan])[1] == pytest.approx(0.5, abs=0.03)
    assert np.mean([forest.probabilities([x, np.nan])[1] for x in only_in_positives[1::2]]) < 0.55
