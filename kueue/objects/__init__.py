"""This package has helpers for Kubernetes objects held as plain JSON: metadata, conditions, times and patches."""

from kueue.objects.meta import Json, annotations_of, controller_of, dig, key_of, labels_of, make_key, split_key
from kueue.objects.resource import Resource

__all__ = ["Json", "Resource", "annotations_of", "controller_of", "dig", "key_of", "labels_of", "make_key", "split_key"]
