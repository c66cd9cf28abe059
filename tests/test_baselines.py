import numpy as np
import pytest
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier

from embedlab.baselines import NBSVM, AnyLabels


def test_nbsvm_is_an_svm_on_log_count_ratios():
    X = np.array([[1, 0, 1], [1, 1, 0], [0, 1, 1], [0, 1, 0]])
    y = np.array(["pos", "pos", "neg", "neg"])
    ratio = np.log(np.array([3, 2, 2]) / 7) - np.log(np.array([1, 3, 2]) / 6)
    expected = LinearSVC().fit(X * ratio, y).decision_function(X * ratio)
    assert NBSVM().fit(X, y).decision_function(X) == pytest.approx(expected, abs=0.01)


@pytest.mark.filterwarnings("ignore")
def test_nbsvm_keeps_scikit_learns_contract():
    assert {result["status"] for result in check_estimator(NBSVM())} <= {"passed", "skipped"}


@pytest.mark.parametrize("classes", [["b", "a", "c"], [0, 2, 7]])
def test_xgboost_takes_strings_and_gaps(classes):
    X, y = np.repeat(np.eye(3), 10, axis=0), np.repeat(classes, 10)
    model = AnyLabels(XGBClassifier(n_estimators=5)).fit(X, y)
    assert list(model.predict(X)) == list(y)
    assert list(model.classes_[model.predict_proba(X).argmax(axis=1)]) == list(y)
