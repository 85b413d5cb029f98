"""These tests check whose name is recorded as a job's submitter."""

import pytest

from kueue.api.names import SUBMITTER
from kueue.webhooks.review import Review
from kueue.webhooks.submitter import sign, sign_for_parent, submitter_of

CONTROLLER = "system:serviceaccount:kube-system:replicaset-controller"


def signed(user):
    return {"metadata": {"annotations": {SUBMITTER: user} if user else {}}}


@pytest.mark.parametrize(
    ("maker", "parent", "expected"),
    [
        (CONTROLLER, signed("ada"), "ada"),
        (CONTROLLER, signed(None), None),
        (CONTROLLER, None, CONTROLLER),
        ("grace", signed("ada"), "grace"),
    ],
)
def test_a_pod_is_its_parents_submitters_only_if_a_controller_makes_it(maker, parent, expected):
    review = Review(signed("forged"), None, maker)
    sign_for_parent(review, parent)
    assert submitter_of(review.obj) == expected


def test_an_edit_cannot_give_a_submitter_to_a_job_that_was_queued_without_one():
    review = Review(signed("forged"), signed(None), "grace")
    sign(review, was_queued=True)
    assert submitter_of(review.obj) is None
