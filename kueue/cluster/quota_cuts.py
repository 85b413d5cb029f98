"""What an edit of a ClusterQueue or a Cohort would leave over its limit."""

from kueue.cluster import queue_facts
from kueue.cluster.picture import Picture
from kueue.objects import Json, key_of
from kueue.scheduler import facts
from kueue.scheduler.engine import Engine
from kueue.scheduler.figures import Excess


def new_excess(picture: Picture, edited: Json) -> list[tuple[str, Excess]]:
    """Each queue or cohort, as "Kind name", with the usage that only the edit puts beyond its limit."""
    engine = _tree_of(picture, edited)
    before = set(all_excess(engine))
    if edited["kind"] == "Cohort":
        engine.set_cohort(queue_facts.cohort_fact(edited))
    else:
        engine.set_cluster_queue(queue_facts.cluster_queue_fact(edited))
    return [each for each in all_excess(engine) if each not in before]


def _tree_of(picture: Picture, obj: Json) -> Engine:
    """An engine with only this object's cohort tree, and each queue's usage as one lump."""
    live, name = picture.engine, key_of(obj)
    if obj["kind"] == "Cohort":
        root = figures.root if (figures := live.cohort(name)) else None
    else:
        root = next(reversed(live.cluster_queue(name).cohorts), None)
    engine = Engine(live.options)
    for cohort in picture.cohorts if root else ():
        if (figures := live.cohort(cohort)) and figures.root == root:
            engine.set_cohort(queue_facts.cohort_fact(picture.cohorts[cohort]))
    for queue in picture.cluster_queues if root else picture.cluster_queues.keys() & {name}:
        usage = live.cluster_queue(queue)
        if root is None or usage.cohorts[-1:] == (root,):
            engine.set_cluster_queue(queue_facts.cluster_queue_fact(picture.cluster_queues[queue]))
            engine.set_workload(facts.Reserved(f"all/{queue}", queue, "", queue, 0, 0, 0, dict(usage.reserved)))
    return engine


def all_excess(engine: Engine) -> list[tuple[str, Excess]]:
    queues = [(f"ClusterQueue {name}", engine.cluster_queue(name)) for name in engine.cluster_queue_names()]
    cohorts = [(f"Cohort {name}", figures) for name in engine.cohort_names() if (figures := engine.cohort(name))]
    return [(where, excess) for group in (queues, cohorts) for where, figures in group for excess in figures.excess]
