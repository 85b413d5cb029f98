import math

from kueue.jobs import Adapter, Outcome, PodSet, Resource


class Render(Adapter):
    """A Render has one Pod for each hundred frames, and is stopped by a word, not by a boolean."""

    resource = Resource("example.com", "v1", "renders", "Render")

    def is_suspended(self, job):
        return job.get("spec", {}).get("state") == "Parked"

    def set_suspended(self, job, suspended):
        job.setdefault("spec", {})["state"] = "Parked" if suspended else "Go"

    def pod_sets(self, job):
        return [PodSet("frames", job["spec"]["template"], math.ceil(job["spec"]["frames"] / 100))]

    def outcome(self, job):
        result = job.get("status", {}).get("result")
        return Outcome(succeeded=result == "ok", message=result) if result else None

    def is_active(self, job):
        return job.get("status", {}).get("pods", 0) > 0

    def pods_ready(self, job):
        return job.get("status", {}).get("pods", 0) >= self.pod_sets(job)[0].count
