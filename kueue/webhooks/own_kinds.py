"""This module has the mutating and validating webhooks of the `kueue.x-k8s.io` kinds."""

from kueue.api import validation
from kueue.objects.meta import dig, is_deleting
from kueue.webhooks import cohort_depth, policies, queue_advice, submitter, work_advice
from kueue.webhooks.lookup import Lookup
from kueue.webhooks.review import Review

_ADVISERS = {
    "ClusterQueue": queue_advice.about_cluster_queue,
    "Cohort": queue_advice.about_cohort,
    "LocalQueue": queue_advice.about_local_queue,
}


class OwnKinds:
    def __init__(self, lookup: Lookup, options: validation.Options) -> None:
        self._lookup = lookup
        self._options = options

    async def mutate(self, review: Review) -> None:
        # The schema is checked next, and would refuse a bad quantity with only a regular expression to go by.
        review.errors += validation.misspelled_quantities(review.obj, review.old)
        if not review.errors:
            validation.default(review.obj, review.old, self._options)
        if review.obj["kind"] == "Workload" and review.old is None and submitter.submitter_of(review.obj) is not None:
            submitter.sign(review)

    async def validate(self, review: Review) -> None:
        obj, old = review.obj, review.old
        review.errors += validation.validate(obj, old, self._options)
        review.errors += submitter.changes(review) if obj["kind"] == "Workload" else ()
        if obj["kind"] == "Cohort":
            review.errors += cohort_depth.errors(self._lookup.state.cohorts, obj, old)
        review.errors += () if review.errors else await policies.own_errors(self._lookup, obj, old)
        if review.errors or is_deleting(obj) or (old is not None and old.get("spec") == obj.get("spec")):
            return
        if adviser := _ADVISERS.get(obj["kind"]):
            await review.advise(adviser(self._lookup, obj, old))
        elif obj["kind"] == "Workload" and (
            old is None or dig(old, "spec", "queueName") != dig(obj, "spec", "queueName")
        ):
            await review.advise(work_advice.about_workload(self._lookup, obj))
