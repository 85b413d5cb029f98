"""This module builds the objects of dynamic resource allocation."""

from kueue.objects.builtin import DEVICE_CLASSES, RESOURCE_CLAIM_TEMPLATES, RESOURCE_SLICES
from tests.support.builders import make
from tests.support.live.kubernetes_version import MINOR

HAS_DEVICE_API = MINOR >= 34
DRIVER = "gpu.example.com"
OF_DRIVER = f"device.driver == '{DRIVER}'"
MAPPINGS = [
    {"name": "gpu", "deviceClassNames": ["whole", "other"]},
    {
        "name": "gpu-memory",
        "deviceClassNames": ["part"],
        "sources": [
            {"counter": {"name": "memory", "driver": DRIVER, "deviceSelector": {"cel": {"expression": "true"}}}}
        ],
    },
]


def model_is(model):
    return f"device.attributes['{DRIVER}'].model == '{model}'"


def device_class(name, **spec):
    return make(DEVICE_CLASSES, name, spec={"selectors": [{"cel": {"expression": OF_DRIVER}}], **spec})


def request(device_class="whole", count=1, selector=None, **fields):
    selectors = {"selectors": [{"cel": {"expression": selector}}]} if selector else {}
    return {"exactly": {"deviceClassName": device_class, "count": count, **selectors, **fields}}


def claim_template(name, *requests):
    named = [{"name": f"r{index}", **each} for index, each in enumerate(requests)]
    return make(RESOURCE_CLAIM_TEMPLATES, name, spec={"spec": {"devices": {"requests": named}}})


def claiming(*templates):
    """Fields of a Pod's spec."""
    claims = [{"name": f"c{index}", "resourceClaimTemplateName": name} for index, name in enumerate(templates)]
    return {"resourceClaims": claims}


def device(name, model, memory=None):
    uses = {"consumesCounters": [{"counterSet": "card", "counters": {"memory": {"value": memory}}}]} if memory else {}
    return {"name": name, "attributes": {"model": {"string": model}}, **uses}


def resource_slice(name, *devices, pool=None, generation=1, of=1, driver=DRIVER, **spec):
    pool = {"name": pool or name, "generation": generation, "resourceSliceCount": of}
    spec = {"driver": driver, "pool": pool, "allNodes": True, "devices": list(devices), **spec}
    return make(RESOURCE_SLICES, name, spec=spec)
