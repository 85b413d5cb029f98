from kueue.cli.doctor.references import _KINDS, misspellings
from tests.support import builders as b


def test_doctor_suggests_the_name_that_a_queue_probably_meant():
    objects = [
        b.flavor("on-demand"),
        *(b.cluster_queue(name, {"on-demand": {"cpu": 1}}, cohortName="engineering") for name in ("web", "data")),
        b.cluster_queue("research", {"ondemand": {"cpu": 1}}, cohortName="enginering"),
        b.cluster_queue("alone", {"not-yet-made": {"cpu": 1}}, cohortName="finance"),
        b.local_queue("main", "reserch"),
    ]
    found = misspellings({kind: [obj for obj in objects if obj["kind"] == kind.kind] for kind in _KINDS})
    assert [(finding.problem, finding.remedy) for finding in found] == [
        ("its ClusterQueue reserch does not exist", "Did you mean research?"),
        ("its ResourceFlavor ondemand does not exist", "Did you mean on-demand?"),
        ("its Cohort enginering has no other member", "Did you mean engineering?"),
    ]
